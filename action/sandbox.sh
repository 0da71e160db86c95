#!/usr/bin/env bash
# Makes bubblewrap work where it can. Where it cannot, the report names the sandbox in use.
set -uo pipefail

works() {
  bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null
}

works && exit 0

# Only a machine that is thrown away after the job has its packages and its kernel changed.
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
  if ! command -v bwrap >/dev/null; then
    sudo -n apt-get update -qq
    sudo -n apt-get install -qq -y bubblewrap
  fi
  # Ubuntu 24.04 and later refuse user namespaces to a program with no AppArmor profile.
  works || sudo -n sysctl -q -w kernel.apparmor_restrict_unprivileged_userns=0
fi

works || echo "::warning title=Demur::bubblewrap does not work on this runner, so the checks" \
  "have a weaker sandbox or none. Install it, and allow user namespaces."
