version: "2"
run:
  build-tags: [integration, live, components]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    # Each layer imports only those that it lists. docs/internals/architecture.md draws them.
    depguard:
      rules:
        base:
          files: ["**/internal/base/**", "**/pluginapi/**", "**/plugins/**", "**/tools-wasm/**", "**/host/store/**", "!$test"]
          list-mode: lax
          deny: &project
            - pkg: github.com/agenthost/agenthost/
              desc: imports point down
          allow:
            - &base github.com/agenthost/agenthost/internal/base/
            - &api github.com/agenthost/agenthost/pluginapi
            - github.com/agenthost/agenthost/plugins/internal/
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [*base, *api]
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [*base, *api, &config github.com/agenthost/agenthost/internal/config, &storage github.com/agenthost/agenthost/internal/storage, &store github.com/agenthost/agenthost/host/store]
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [*base, *api, *config, &model github.com/agenthost/agenthost/internal/model]
        plugin:
          files: ["**/internal/plugin/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [*base, *api, *config, *model, &plugin github.com/agenthost/agenthost/internal/plugin]
        agent:
          files: ["**/internal/agent/**", "**/host/*.go", "!$test"]
          list-mode: lax
          deny: *project
          allow: [*base, *api, *config, *storage, *store, *model, *plugin, github.com/agenthost/agenthost/internal/agent]
        front:
          files: ["**/internal/front/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [*base, *api, github.com/agenthost/agenthost/host, github.com/agenthost/agenthost/internal/front/]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
