name: gatebot
description: Gate machine-written pull requests. Protect the exam, and tell a real gain from noise.
branding:
  icon: shield
  color: green

inputs:
  step:
    description: plan, run, wave, reserve, report, approval, relay, freshness, verify, canary or alert. docs/github.md has the workflows.
    required: true
  needs:
    description: For run, wave, reserve, report and alert. The job's `needs` context as JSON.
    default: ""
  matrix:
    description: For run. The job's `matrix` context as JSON. Without it, the job runs every shard.
    default: ""
  gateway-keys:
    description: For run and canary. A line NAME=KEY for each gateway's key_env. Unlike env, it reaches gatebot alone.
    default: ""
  app-token:
    description: For report, approval and freshness. The token of a GitHub App that posts the statuses.
    default: ""
  app-slug:
    description: With app-token. That App's slug, by which gatebot knows its statuses.
    default: ""
  signing-key:
    description: For report. A private key in PEM form, from a secret. A measured pass is then signed.
    default: ""
  subjects:
    description: For report and verify. Built files, one path a line, to bind into the artifact or to check.
    default: ""
  artifact:
    description: For verify. The path of the signed release artifact.
    default: ""
  public-keys:
    description: For verify. One or more public keys in PEM form. A signature by any of them will do.
    default: ""
  ref:
    description: For verify. The commit of the checkout that must have the evaluated tree. HEAD by default.
    default: ""

outputs:
  plan:
    description: From plan. The plan's digest, or a word for why there is none.
    value: ${{ steps.gatebot.outputs.plan }}
  base:
    description: From plan. The base branch that it planned against.
    value: ${{ steps.gatebot.outputs.base }}
  evaluate:
    description: From plan and wave. `true` if there are rounds to run.
    value: ${{ steps.gatebot.outputs.evaluate }}
  matrix:
    description: From plan and wave. The matrix of the job that runs them, as JSON.
    value: ${{ steps.gatebot.outputs.matrix }}
  confirm:
    description: From plan, `true` if a pass needs confirmation. From reserve, `true` if one is reserved.
    value: ${{ steps.gatebot.outputs.confirm }}
  confirmation:
    description: From reserve, and from the run that follows it. For later jobs.
    value: ${{ steps.gatebot.outputs.confirmation }}
  status:
    description: From report and alert. `pass`, `blocked` or `error`.
    value: ${{ steps.gatebot.outputs.status }}
  verdict:
    description: From report. The path of verdict.json.
    value: ${{ steps.gatebot.outputs.verdict }}
  artifact:
    description: From report. The path of the signed release artifact, if there is one.
    value: ${{ steps.gatebot.outputs.artifact }}
  report:
    description: From canary. The name of its report.
    value: ${{ steps.gatebot.outputs.report }}
  history:
    description: From canary. The id of the run that holds the earlier reports, if there is one.
    value: ${{ steps.gatebot.outputs.history }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        GATEBOT_STEP: ${{ inputs.step }}
        GATEBOT_GIVEN: >-
          ${{ inputs.needs && 'needs' }} ${{ inputs.signing-key && 'signing-key' }}
          ${{ inputs.subjects && 'subjects' }} ${{ inputs.artifact && 'artifact' }}
          ${{ inputs.public-keys && 'public-keys' }} ${{ inputs.ref && 'ref' }} ${{ inputs.matrix && 'matrix' }}
          ${{ inputs.app-token && 'app-token' }} ${{ inputs.app-slug && 'app-slug' }}
          ${{ inputs.gateway-keys && 'gateway-keys' }}
      run: |
        refuse() { echo "::error title=gatebot::$1"; exit 2; }
        case $GATEBOT_STEP in
          plan | relay) takes="" ;;
          canary) takes="gateway-keys" ;;
          run) takes="needs matrix gateway-keys" ;;
          wave | reserve | alert) takes="needs" ;;
          report) takes="needs signing-key subjects app-token app-slug" ;;
          approval | freshness) takes="app-token app-slug" ;;
          verify) takes="artifact public-keys ref subjects" ;;
          *) refuse "The action's step input must be plan, run, wave, reserve, report, approval, relay, freshness, verify, canary or alert." ;;
        esac
        for input in $GATEBOT_GIVEN; do
          [[ " $takes " == *" $input "* ]] || refuse "The $GATEBOT_STEP step does not take the input $input."
        done
        case $GATEBOT_GIVEN in
          *app-token*app-slug*) ;;
          *app-*) refuse "The inputs app-token and app-slug go together." ;;
        esac

    # A self-hosted runner is its owner's to change. If this fails, gatebot says that there is no sandbox.
    - id: sandbox
      name: Install and enable bubblewrap
      if: (inputs.step == 'run' || inputs.step == 'canary') && runner.environment == 'github-hosted' && runner.os == 'Linux'
      continue-on-error: true
      shell: bash
      run: |
        if ! command -v bwrap > /dev/null; then
          install=(sudo DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends bubblewrap)
          "${install[@]}" || { sudo apt-get update -qq && "${install[@]}"; } # the image's lists may be old
        fi
        sudo sysctl --quiet --ignore --write kernel.apparmor_restrict_unprivileged_userns=0

    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11 - 3.13"
        update-environment: false # the job's own Python stays first on PATH

    # Always -I and --no-config: the working directory is the pull request's, and a file there could pose as any
    # module or name another index. Nothing is cached across jobs, since candidate code runs in some of them.
    - id: install
      name: Install gatebot in a private environment
      shell: bash
      env:
        GATEBOT_PYTHON: ${{ steps.python.outputs.python-path }}
        GATEBOT_SOURCE: ${{ github.action_path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/gatebot.XXXXXX")
        # setup-python's builds look for their libpython only where GitHub's own runners keep it.
        libraries=${GATEBOT_PYTHON%/bin/*}/lib
        if [[ $libraries != /opt/hostedtoolcache/* ]] && compgen -G "$libraries/libpython3*.so*" > /dev/null; then
          export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries
          echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        fi

        pip=(-I -m pip install --disable-pip-version-check --no-cache-dir --no-compile)
        pinned=(--quiet --require-hashes --only-binary :all: --requirement)
        install_with_uv() {
          "$GATEBOT_PYTHON" "${pip[@]}" --no-deps --target "$home/uv" \
            "${pinned[@]}" "$GATEBOT_SOURCE/requirements/uv.txt" &&
            "$GATEBOT_PYTHON" -I -m venv --without-pip "$home/venv" &&
            "$home/uv/bin/uv" pip install --no-config --cache-dir "$home/cache" --python "$home/venv/bin/python" \
              "${pinned[@]}" "$GATEBOT_SOURCE/requirements/runtime.txt"
        }
        if ! install_with_uv; then # uv does not read pip's settings, which may name the only index in reach
          echo "::notice title=gatebot::Installing with pip, which is slower. If you use a mirror, set UV_DEFAULT_INDEX."
          "$GATEBOT_PYTHON" -I -m venv --clear "$home/venv"
          "$home/venv/bin/python" "${pip[@]}" "${pinned[@]}" "$GATEBOT_SOURCE/requirements/runtime.txt"
        fi
        # gatebot itself runs from the action's files: building it would need an unpinned backend.
        packages=$("$home/venv/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
        echo "$GATEBOT_SOURCE" > "$packages/gatebot.pth"
        echo "home=$home" >> "$GITHUB_OUTPUT"

    # A failed download is left for gatebot to notice and explain.
    - if: inputs.needs
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      continue-on-error: true
      with:
        pattern: gatebot-run-*
        merge-multiple: true
        path: ${{ steps.install.outputs.home }}/inbox
    - if: inputs.step == 'relay'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      continue-on-error: true
      with:
        pattern: gatebot-verdict
        merge-multiple: true
        path: ${{ steps.install.outputs.home }}/run
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ github.token }}
    - if: inputs.step == 'alert' && fromJSON(inputs.needs).canary.outputs.history
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      continue-on-error: true
      with:
        pattern: gatebot-canary
        merge-multiple: true
        path: ${{ steps.install.outputs.home }}/run
        run-id: ${{ fromJSON(inputs.needs).canary.outputs.history }}
        github-token: ${{ github.token }}

    - id: gatebot
      name: Run gatebot
      shell: bash
      env:
        GATEBOT_STEP: ${{ inputs.step }}
        GATEBOT_NEEDS: ${{ inputs.needs }}
        GATEBOT_MATRIX: ${{ inputs.matrix }}
        GATEBOT_SUBJECTS: ${{ inputs.subjects }}
        GATEBOT_ARTIFACT: ${{ inputs.artifact }}
        GATEBOT_REF: ${{ inputs.ref }}
        GATEBOT_APP_SLUG: ${{ inputs.app-slug }}
        GATEBOT_HOME: ${{ steps.install.outputs.home }}
        GATEBOT_LIBRARIES: ${{ steps.install.outputs.libraries }}
        GATEBOT_TOKENS: ${{ github.token }} ${{ inputs.app-token }}
        GATEBOT_KEYS: ${{ inputs.signing-key || inputs.public-keys || inputs.gateway-keys }}
      # Secrets go in on standard input. With exec, no process has them in its environment.
      run: |
        [[ -z $GATEBOT_LIBRARIES ]] || export LD_LIBRARY_PATH=$GATEBOT_LIBRARIES
        command=("$GATEBOT_HOME/venv/bin/python" -I -m gatebot github "$GATEBOT_STEP")
        case $GATEBOT_STEP in
          plan | relay | canary) command+=("$GATEBOT_HOME/run") ;;
          run) command+=("$GATEBOT_HOME/run" --needs "$GATEBOT_NEEDS" --matrix "$GATEBOT_MATRIX") ;;
          wave | reserve | alert) command+=("$GATEBOT_HOME/run" --needs "$GATEBOT_NEEDS") ;;
          report) command+=("$GATEBOT_HOME/run" --needs "$GATEBOT_NEEDS" --subjects "$GATEBOT_SUBJECTS") ;;
          verify) command+=(--artifact "$GATEBOT_ARTIFACT" --ref "$GATEBOT_REF" --subjects "$GATEBOT_SUBJECTS") ;;
        esac
        exec env -u GATEBOT_TOKENS -u GATEBOT_KEYS "${command[@]}" <<< "$GATEBOT_TOKENS"$'\n'"$GATEBOT_KEYS" 2>&1

    # Also after a failure: the parcel then holds its cause, for the comment. A confirmation has no parcel.
    - if: always() && steps.gatebot.outputs.parcel
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: gatebot-run-${{ steps.gatebot.outputs.parcel }}
        path: ${{ steps.install.outputs.home }}/outbox
        overwrite: true # a re-run replaces the earlier attempt's
    - if: always() && steps.gatebot.outputs.verdict
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      continue-on-error: true # the verdict alone decides the check
      with:
        name: gatebot-verdict
        path: ${{ steps.gatebot.outputs.verdict }}
        overwrite: true
    - if: always() && steps.gatebot.outputs.page
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      continue-on-error: true
      with:
        name: ${{ inputs.step == 'alert' && 'gatebot-canary' || 'gatebot-report' }}
        path: ${{ steps.gatebot.outputs.page }}
        overwrite: true
    - if: steps.gatebot.outputs.artifact
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      continue-on-error: true
      with:
        name: gatebot-release
        path: ${{ steps.gatebot.outputs.artifact }}
        overwrite: true
