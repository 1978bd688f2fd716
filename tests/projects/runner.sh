# The part of a runner that the action meets, for scripts that play a workflow. Source it in bash.

export RUNNER_TEMP=$PWD/runner/temp RUNNER_TOOL_CACHE=$PWD/runner/tools RUNNER_NAME=runner
export GITHUB_ACTIONS=true
unset SETUP_CUDA_ROOT
runner_files=$PWD/runner/files

# As on a hosted runner: nothing is left of an earlier job.
start_hosted_job() {
    rm -rf "$RUNNER_TOOL_CACHE"
    start_job github-hosted
}

start_job() {
    export RUNNER_ENVIRONMENT=${1:-self-hosted}
    rm -rf "$RUNNER_TEMP" "$runner_files"
    mkdir -p "$RUNNER_TEMP" "$RUNNER_TOOL_CACHE" "$runner_files"
}

# `uses main|compat name=value...` runs the action, and exports what it leaves for later steps.
uses() {
    local front=$1 step dir
    shift
    step=$(mktemp -d -p "$runner_files")
    touch "$step"/{env,path,output,state}
    env "${@/#/INPUT_}" GITHUB_ENV="$step/env" GITHUB_PATH="$step/path" \
        GITHUB_OUTPUT="$step/output" GITHUB_STATE="$step/state" setup-cuda action "$front"
    export_records "$step/env"
    while read -r dir; do
        PATH=$dir:$PATH
    done <"$step/path"
}

end_job() {
    local step
    for step in "$runner_files"/*; do
        (
            export_records "$step/state" STATE_
            setup-cuda action post
        )
    done
}

# Each record is three lines: `name<<delimiter`, the value, and the delimiter.
export_records() {
    local header value
    while read -r header && read -r value && read -r _; do
        export "${2:-}${header%%<<*}=$value"
    done <"$1"
}
