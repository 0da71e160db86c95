#!/usr/bin/env bash
# Installs Demur in an environment of its own, so that no version of the project's is disturbed.
set -euo pipefail

case $STAGE in
  all | facts | publish | gate) ;;
  *)
    echo "::error::The input 'stage' must be all, facts, publish or gate."
    exit 2
    ;;
esac

# Away from the checkout and with -I, so that a pip.py or venv.py in the change is never imported.
cd "$RUNNER_TEMP"
if [[ ! -x demur/bin/review ]]; then
  "$PYTHON" -I -m venv demur
  demur/bin/python -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
fi

{
  echo "review=$RUNNER_TEMP/demur/bin/review"
  echo "work=$(mktemp -d "$RUNNER_TEMP/demur-XXXXXX")"
} >>"$GITHUB_OUTPUT"
