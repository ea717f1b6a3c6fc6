import { render } from "preact";
import { LocationProvider } from "preact-iso/router";
import { App } from "./app.tsx";

render(
  <LocationProvider>
    <App />
  </LocationProvider>,
  document.body,
);
