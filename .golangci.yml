version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars

  settings:
    # misspell has no locale on purpose: that would rewrite British spelling.
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allow-types-before: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disable-checks-on-methods, disable-stuttering-check]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unreachable-code
        - name: var-declaration
        - name: waitgroup-by-value

    # Which folder may import which. Each rule denies the whole module and then
    # allows some of it. Tests, tools and the rest of conformance may import anything.
    depguard:
      rules:
        core:
          list-mode: lax
          files: ["${base-path}/core/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/core
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: core imports no other folder
        backends:
          list-mode: lax
          files: ["${base-path}/backends/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/backends
            - github.com/craft-cloud/craft-cloud/core
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: backends import only core
        plugins:
          list-mode: lax
          files: ["${base-path}/plugins/**", "!${base-path}/plugins/cmd/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/core
            - github.com/craft-cloud/craft-cloud/plugins
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: the plugin SDK and host import only core
        shipped-plugins:
          list-mode: lax
          files: ["${base-path}/plugins/cmd/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/backends
            - github.com/craft-cloud/craft-cloud/core
            - github.com/craft-cloud/craft-cloud/plugins
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: a shipped plugin imports only core, backends and plugins
        platform:
          list-mode: lax
          files: ["${base-path}/platform/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/core
            - github.com/craft-cloud/craft-cloud/platform
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: platform imports only core
        engine:
          list-mode: lax
          files: ["${base-path}/engine/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/core
            - github.com/craft-cloud/craft-cloud/engine
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: the engine imports only core
        server:
          list-mode: lax
          files: ["${base-path}/server/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/backends
            - github.com/craft-cloud/craft-cloud/conformance/storetest
            - github.com/craft-cloud/craft-cloud/core
            - github.com/craft-cloud/craft-cloud/platform
            - github.com/craft-cloud/craft-cloud/plugins
            - github.com/craft-cloud/craft-cloud/server
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: the server imports only core, backends, plugins, platform and the store suites
        agent:
          list-mode: lax
          files: ["${base-path}/agent/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/agent
            - github.com/craft-cloud/craft-cloud/core
            - github.com/craft-cloud/craft-cloud/engine
            - github.com/craft-cloud/craft-cloud/platform
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: the agent imports only core, engine and platform
        suites:
          list-mode: lax
          files: ["${base-path}/conformance/storetest/**", "${base-path}/conformance/fstest/**", "!$test"]
          allow:
            - github.com/craft-cloud/craft-cloud/core
          deny:
            - pkg: github.com/craft-cloud/craft-cloud
              desc: anyone may import a suite, so it imports only core
        no-io:
          list-mode: lax
          files: ["${base-path}/core/**", "${base-path}/engine/**", "!${base-path}/core/api/**", "!$test"]
          deny:
            - pkg: database/sql
              desc: &no-io core and the engine reach disks, networks and databases only through interfaces
            - {pkg: net, desc: *no-io}
            - {pkg: os, desc: *no-io}
            - {pkg: syscall, desc: *no-io}
        no-io-in-api:
          list-mode: lax
          files: ["${base-path}/core/api/**", "!$test"]
          allow:
            - net/http$ # for its status constants
          deny:
            - {pkg: database/sql, desc: *no-io}
            - {pkg: net, desc: *no-io}
            - {pkg: os, desc: *no-io}
            - {pkg: syscall, desc: *no-io}

  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/craft-cloud/craft-cloud

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
