name: invmine
description: Installs invmine, and fails a pull request that changes a result or leaves a mutant which no test shows
inputs:
  base:
    description: The revision to compare with. With none, as outside a pull request or a merge queue, invmine is only installed.
    default: ${{ github.event.merge_group.base_sha || github.base_ref && format('origin/{0}', github.base_ref) }}
  args:
    description: Flags for `cargo invmine review`, separated by spaces
    default: ""
  working-directory:
    description: The root of the Cargo workspace
    default: .
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.* cargo-invmine invmine-* -type f | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)
        # A program that is linked on one Linux does not start on an older one.
        libc=$(getconf GNU_LIBC_VERSION 2>/dev/null | tr ' ' - || true)
        echo "system=$RUNNER_OS-$RUNNER_ARCH-$libc" >>"$GITHUB_OUTPUT"
        echo "key=invmine-program-$RUNNER_OS-$RUNNER_ARCH-$libc-$hash" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/invmine/bin" >>"$GITHUB_PATH"
    - id: program
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/invmine
        key: ${{ steps.source.outputs.key }}
    - if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh" "$RUNNER_TEMP/invmine"
      env:
        GH_TOKEN: ${{ github.token }}
        INVMINE_REPOSITORY: ${{ github.action_repository }}
        INVMINE_TAG: ${{ github.action_ref }}
    # It is saved at once, since a job that fails saves nothing at its end.
    - if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/invmine
        key: ${{ steps.source.outputs.key }}
    - if: inputs.base != ''
      uses: actions/cache@v5
      with:
        path: |
          ${{ inputs.working-directory }}/target/invmine/build
          ${{ inputs.working-directory }}/target/invmine/cache
        key: invmine-work-${{ steps.source.outputs.system }}-${{ github.job }}-${{ github.sha }}
        restore-keys: invmine-work-${{ steps.source.outputs.system }}-${{ github.job }}-
    - if: inputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/gates.sh"
      env:
        INVMINE_BASE: ${{ inputs.base }}
        INVMINE_ARGS: ${{ inputs.args }}
