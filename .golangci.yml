version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell # with no locale, so that British spelling passes
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        # Deferred in examples and tests. They fail only if unmapping does.
        - (*github.com/ad/ad.Tape).Close
        - (*github.com/ad/ad.Program).Close
        - (*github.com/ad/ad.Shards).Close
        - (*github.com/ad/ad/ipopt.Solver).Close
        # Used for diagnostics and for formatting into memory.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
