# Copy this job into .gitlab-ci.yml. Set GATE_REPOSITORY to where you keep gate's source, and GATE_REVISION to a commit.
gate:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GATE_BUNDLE: bundle.yaml
    GATE_BASE_BRANCH: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME
  cache:
    key: gate-$CI_COMMIT_REF_SLUG
    paths: [.gate/]
    when: always # a blocked run keeps its trials, so that a retry cannot draw luckier ones
  script:
    - git clone --quiet "${GATE_REPOSITORY:?}" /tmp/gate
    - git -C /tmp/gate checkout --quiet "${GATE_REVISION:?}"
    - bash /tmp/gate/ci/build.sh
    - bash /tmp/gate/ci/evaluate.sh
  artifacts:
    when: always
    expose_as: gate card
    paths: [gate-reports/]
    reports:
      junit: gate-reports/junit.xml
