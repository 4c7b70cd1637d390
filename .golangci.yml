version: "2"
run:
  build-tags: [integration, live]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
