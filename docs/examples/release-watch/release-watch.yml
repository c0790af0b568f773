# A GitHub Actions workflow for a repository that holds watch.sh and study/. Put it in .github/workflows.
name: Release watch

on:
  schedule:
    - cron: '17 5 * * *'
  workflow_dispatch:
    inputs:
      version:
        description: A version to try in place of the newest release

permissions:
  contents: read

jobs:
  watch:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Set these two variables of the repository to Termarium's source, and to the commit that your study uses.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TERMARIUM_REPOSITORY }}
          ref: ${{ vars.TERMARIUM_COMMIT }}
          path: termarium
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: termarium/go.mod
          cache-dependency-path: termarium/go.sum
      - name: Build Termarium
        run: |
          CGO_ENABLED=0 go build -C termarium -o "$RUNNER_TEMP/bin/termarium" ./cmd/termarium
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Set up the sandbox
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Watch
        env:
          VERSION: ${{ inputs.version }}
        run: ./watch.sh codex npm:@openai/codex study/plan.yaml out "$VERSION"

      # An archive keeps the names and modes of the evidence as they are.
      - name: Pack the evidence
        if: failure() && hashFiles('out/**') != ''
        run: tar -czf out.tar.gz out
      - uses: actions/upload-artifact@v4
        if: failure() && hashFiles('out.tar.gz') != ''
        with:
          name: release-watch
          path: out.tar.gz
