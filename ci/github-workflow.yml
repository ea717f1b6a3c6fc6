# Copy this to .github/workflows/gate.yml, and name the repository and commit where you keep gate's source.
name: gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - id: gate
        uses: your-org/gate@main
        with:
          bundle: bundle.yaml
        env:
          LLM_KEY: ${{ secrets.LLM_KEY }}
      - if: always() && steps.gate.outputs.verdict != ''
        uses: actions/upload-artifact@v4
        with:
          name: gate-reports
          path: gate-reports
