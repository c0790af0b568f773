# `./task` lists the tasks. Arguments after `--` go to the task's command, as in `./task demo -- --out mine`.
version: '3'
silent: true

env:
  CGO_ENABLED: '0'

vars:
  VERSION:
    sh: git describe --tags --always --dirty 2>/dev/null || echo unknown
  # Debian packages. PROGRAM=PACKAGE is also met by that program on PATH.
  SANDBOX: bubblewrap npm=npm ca-certificates
  GUEST: libvirt-daemon libvirt-daemon-driver-qemu qemu-system-x86 qemu-utils mmdebstrap fakeroot uidmap e2fsprogs debian-archive-keyring
  BROWSER: chromium=chromium fonts-dejavu-core
  TESTS: python3 git patch jq tmux sqlite3 zip unzip

tasks:
  default:
    cmds:
      - ./task --list

  build:
    desc: Build bin/termarium, a static program
    run: once
    cmds:
      - go build -ldflags '-X main.version={{.VERSION}}' -o bin/termarium ./cmd/termarium

  demo:
    desc: Run two real clients through a small study in the sandbox, with no account
    cmds:
      - .ci/need {{.SANDBOX}}
      - task: build
      - bin/termarium demo {{.CLI_ARGS}}

  demo:vm:
    desc: Run the same study in a libvirt guest
    cmds:
      - .ci/need {{.SANDBOX}} {{.GUEST}}
      - task: build
      - bin/termarium demo --vm {{.CLI_ARGS}}

  demo:model:
    desc: Get a small open-weight model, serve it with llama.cpp on loopback, and run two real clients on it
    cmds:
      - .ci/need {{.SANDBOX}} curl=curl jq=jq
      - task: build
      - .ci/demo-model {{.CLI_ARGS}}

  test:
    desc: Run the tests
    cmds:
      - .ci/need {{.SANDBOX}} {{.GUEST}} {{.BROWSER}} {{.TESTS}}
      - go test -timeout 15m ./... {{.CLI_ARGS}}

  test:long:
    desc: Run the tests, and whole campaigns with real guests and real clients
    cmds:
      - .ci/need {{.SANDBOX}} {{.GUEST}} {{.BROWSER}} {{.TESTS}} firefox-esr libvirt-clients ovmf openssh-server openssh-client
      - go test -tags long -timeout 4h -p 1 ./... {{.CLI_ARGS}}

  test:clients:
    desc: Run `client test --live` on every bundled profile that can be installed
    cmds:
      - .ci/need {{.SANDBOX}} jq
      - task: build
      - .ci/clients {{.CLI_ARGS}}

  test:faults:
    desc: Put one fault of the rig into each run of a fake client; `-- -runs 1000` is the long form
    cmds:
      - .ci/need {{.SANDBOX}} python3
      - go test -tags faults -count 1 -timeout 2h -v ./runner/internal/faults {{.CLI_ARGS}}

  test:compat:
    desc: Hold the exported Go names, the flags and a half-run campaign to each release in .ci/releases
    cmds:
      - .ci/need {{.SANDBOX}} python3 git jq
      - .ci/compat {{.CLI_ARGS}}

  test:outside:
    desc: Hold the report to Firefox, and the trajectories to the programs that read them (needs micromamba)
    cmds:
      - .ci/need {{.SANDBOX}} jq firefox-esr fonts-dejavu-core
      - task: build
      - .ci/outside {{.CLI_ARGS}}

  test:newer:
    desc: Test guests under Debian 13's libvirt and QEMU, with virtqemud alone and with system daemons (needs root)
    cmds:
      - .ci/need mmdebstrap debian-archive-keyring
      - task: build
      - .ci/newer {{.CLI_ARGS}}

  test:slurm:
    desc: Run shards on a private single-node Slurm, through a requeue and a time limit (needs root)
    cmds:
      - .ci/need {{.SANDBOX}} python3 jq slurmctld slurmd slurm-client munge iproute2
      - task: build
      - .ci/slurm {{.CLI_ARGS}}

  lint:
    desc: Run golangci-lint
    cmds:
      - .ci/lint {{.CLI_ARGS}}

  bench:
    desc: Run the benchmarks
    cmds:
      - .ci/need {{.SANDBOX}} {{.BROWSER}} {{.TESTS}}
      - go test -run '^$' -bench . -timeout 1h -p 1 ./... {{.CLI_ARGS}}

  package:
    desc: Build archives and Debian packages in dist/, for amd64 and arm64 or the architectures given
    cmds:
      - .ci/package {{.VERSION}} '{{.SANDBOX}} {{.GUEST}}' {{.CLI_ARGS}}

  picture:
    desc: Make docs/report.png from a new demo, or from the campaign given
    cmds:
      - .ci/need {{.SANDBOX}} {{.BROWSER}} fonts-inter fonts-liberation2 fonts-symbola
      - task: build
      - .ci/picture {{.CLI_ARGS}}
