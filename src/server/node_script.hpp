#pragma once

// The Bash functions of a node's user data. `user_data.cpp` picks among them and sets their variables.
//
// Run as user data, the script only installs a copy of itself as a service. That does the rest, and so
// resumes after a reboot. Every way out of it but a signal leads to `end_node`: a node that is of no use must
// not go on costing money. It needs only Bash, coreutils, findutils, sed, curl and systemd, and openssl on
// Alibaba Cloud.

#include <string_view>

namespace weir::server::node_script {

inline constexpr std::string_view kCommon = R"sh(
# The two variables are for trying the script out on a machine that is no node.
root=${WEIR_NODE_ROOT:-}
metadata=${WEIR_METADATA_URL:-$metadata}
home=$root/var/lib/weir-node

# An image that was made from a node holds that node's service, which must not run.
machine() { cat /sys/class/dmi/id/product_uuid 2>/dev/null; }

install_service() {
  if [[ $(cat "$home/identity" 2>/dev/null) != "$(machine) $join_token" ]]; then
    systemctl stop weir-node.service 2>/dev/null
    rm -rf --one-file-system "$home"
    mkdir -p "${home%/*}" && mkdir -m 700 "$home" || return
    {
      echo '#!/bin/bash'
      declare -p root metadata home cloud api_urls server join_token ca pre_join patience agent_flags "${!image@}"
      declare -f
      echo serve
    } >"$home/run" || return
    printf '%s\n' '[Unit]' 'Description=Weir node' 'Wants=network-online.target' \
      'After=network-online.target docker.service nvidia-fabricmanager.service' 'StartLimitIntervalSec=0' \
      '[Service]' "ExecStart=/bin/bash $home/run" 'Environment=HOME=/root' 'Restart=on-failure' 'RestartSec=5' \
      'KillMode=process' 'OOMPolicy=continue' 'TasksMax=infinity' 'LimitMEMLOCK=infinity' 'LimitNOFILE=524288' \
      '[Install]' 'WantedBy=multi-user.target' >"$root/etc/systemd/system/weir-node.service" || return
    echo "$(machine) $join_token" >"$home/identity" && sync -f "$home" || return
  fi
  systemctl daemon-reload && systemctl enable weir-node.service && systemctl start --no-block weir-node.service
}

serve() {
  [[ $(<"$home/identity") == "$(machine) $join_token" ]] || exit 0
  [[ ! -e $home/ending ]] || end_node "it has already tried to"
  once run_pre_join
  once fetch_agent
  once prepare_agent
  keep_agent_running
}

once() {
  [[ ! -e $home/$1.done ]] || return 0
  "$1" </dev/null >"$home/$1.log" 2>&1 || give_up "$1 failed with exit code $?: $(tail -c 600 "$home/$1.log")"
  sync -f "$home" && touch "$home/$1.done"
}

run_pre_join() {
  [[ -n $pre_join ]] || return 0
  printf %s "$pre_join" >"$home/pre-join" && chmod 700 "$home/pre-join" &&
    timeout --kill-after 10 "$patience" "$home/pre-join"
}

# Without a --capath, curl would trust the system's CAs as well. The token stays off the command line.
call_server() {
  mkdir -p "$home/no-other-ca" && printf %s "$ca" >"$home/ca.crt" || return
  curl -q --silent --show-error --fail --globoff --noproxy '*' --connect-timeout 10 --speed-time 30 \
    --cacert "$home/ca.crt" --capath "$home/no-other-ca" \
    --header @<(echo "Authorization: Bearer $join_token") "${server%%,*}/weir/v1/bootstrap/$1" "${@:2}"
}

fetch_agent() {
  local deadline=$((SECONDS + (patience > 0 && patience < 900 ? patience : 900))) status sum
  echo "$join_token" >"$home/join.token" || return
  until
    status=$(call_server agent --output "$home/weir" --dump-header "$home/headers" --write-out '%{http_code}') &&
      sum=$(sed -n 's/^weir-sha256: *\([0-9a-f]*\).*/\1/Ip' "$home/headers") &&
      sha256sum --check --quiet <<<"$sum  $home/weir"
  do
    [[ $status != 401 ]] && ((SECONDS < deadline)) || return
    [[ $server != *,* ]] || server=${server#*,},${server%%,*}
    sleep 2
  done
  chmod 755 "$home/weir" && "$home/weir" --version
}

has_jobs() { [[ -n $(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$home/agent/attempts" 2>/dev/null) ]]; }

# The agent knows when the node is no longer needed. This only covers one that cannot stay up to say so.
keep_agent_running() {
  local started failing_since=
  trap 'kill $!; wait; exit 0' TERM
  while true; do
    started=$SECONDS
    run_agent agent --state-dir "$home/agent" --server "$server" --join-token-file "$home/join.token" \
      --cloud "$cloud" --metadata-url "$metadata" "${agent_flags[@]}" &
    wait $!
    (($? != 4)) || end_node "its agent has been dismissed"
    if [[ -z $failing_since ]] || ((SECONDS - started > 600)) || has_jobs; then failing_since=$SECONDS; fi
    ((patience == 0 || SECONDS - failing_since < patience)) || give_up "its agent keeps failing"
    sleep 1
  done
}

give_up() {
  call_server failure --max-time 20 --data-binary @- <<<"$1"
  end_node "$1"
}

# Whatever went wrong, no job pays for it.
end_node() {
  echo "weir: this node ends itself: $1" >&2
  while has_jobs; do sleep 1; done
  touch "$home/ending"
  local api
  for api in "${api_urls[@]}" "${api_urls[@]}" "${api_urls[@]}"; do
    delete_instance "$api" && break
    sleep 1
  done
  poweroff || poweroff --force
  exit 1
}

ask() { curl -q --silent --show-error --fail --max-time 15 "$@"; }
field() { sed -n "s/.*\"$1\" *: *\"\([^\"]*\)\".*/\1/p"; }
)sh";

inline constexpr std::string_view kOnHost = R"sh(
prepare_agent() { :; }
run_agent() { exec "$home/weir" "$@"; }
)sh";

/// The container only sleeps, and the agent is executed in it, so that jobs outlive their agent here too.
inline constexpr std::string_view kInContainer = R"sh(
engine() { command -v docker || command -v podman; }

prepare_agent() {
  local engine device gpus=(--gpus all)
  engine=$(engine) || { echo "agent.image needs docker or podman; install one in preJoin"; return 1; }
  [[ $engine != *podman ]] || gpus=(--device nvidia.com/gpu=all)
  # Devices that are not named are lost when systemd reloads.
  for device in /dev/nvidia*; do [[ ! -c $device ]] || gpus+=(--device "$device"); done
  [[ ! -c /dev/kfd ]] || gpus=(--device /dev/kfd --device /dev/dri)
  ((image_has_gpus)) || gpus=()
  "$engine" rm --force weir-agent &>/dev/null
  timeout "$patience" "$engine" run --detach --name weir-agent --init --user 0 --ipc host --ulimit memlock=-1 \
    "${gpus[@]}" "${image_flags[@]}" --env WEIR_IN_IMAGE=1 \
    --volume "$home:$home" --entrypoint sleep "$image" infinity
}

run_agent() {
  "$(engine)" start weir-agent && exec "$(engine)" exec weir-agent "$home/weir" "$@"
}
)sh";

/// The launch has made powering off terminate the instance.
inline constexpr std::string_view kAws = R"sh(
delete_instance() { :; }
)sh";

inline constexpr std::string_view kGcp = R"sh(
about() { ask --noproxy '*' --header 'Metadata-Flavor: Google' "$metadata/computeMetadata/v1/$1"; }

delete_instance() {
  local token project zone name
  token=$(about instance/service-accounts/default/token | field access_token) && [[ -n $token ]] &&
    project=$(about project/project-id) && zone=$(about instance/zone) && name=$(about instance/name) &&
    ask --request DELETE --header @<(echo "Authorization: Bearer $token") \
      "$1/compute/v1/projects/$project/zones/${zone##*/}/instances/$name"
}
)sh";

/// Signed with ACS3-HMAC-SHA256.
inline constexpr std::string_view kAlibaba = R"sh(
about() {
  local ask=(ask --noproxy '*') name=X-aliyun-ecs-metadata-token token
  token=$("${ask[@]}" --request PUT --header "$name-ttl-seconds: 60" "$metadata/latest/api/token") &&
    "${ask[@]}" --header "$name: $token" "$metadata/latest/meta-data/$1"
}

digest() { openssl dgst -sha256 -r "$@" | cut -d ' ' -f 1; }

delete_instance() {
  local role keys query empty headers names request signature
  role=$(about ram/security-credentials/) && keys=$(about "ram/security-credentials/$role") &&
    query="Force=true&InstanceId=$(about instance-id)" || return
  empty=$(digest </dev/null)
  headers=$(printf '%s\n' "host:${1#*://}" x-acs-action:DeleteInstance "x-acs-content-sha256:$empty" \
    "x-acs-date:$(date -u +%FT%TZ)" "x-acs-security-token:$(field SecurityToken <<<"$keys")" \
    "x-acs-signature-nonce:$(openssl rand -hex 16)" x-acs-version:2014-05-26)
  names=$(cut -d : -f 1 <<<"$headers" | paste -s -d ';')
  request=$(printf 'POST\n/\n%s\n%s\n\n%s\n%s' "$query" "$headers" "$names" "$empty" | digest)
  signature=$(printf 'ACS3-HMAC-SHA256\n%s' "$request" | digest -hmac "$(field AccessKeySecret <<<"$keys")")
  headers+=$'\n'"Authorization: ACS3-HMAC-SHA256 Credential=$(field AccessKeyId <<<"$keys")"
  ask --request POST --header Content-Length:0 --header @- "$1/?$query" \
    <<<"$headers,SignedHeaders=$names,Signature=$signature"
}
)sh";

inline constexpr std::string_view kMain = R"sh(
install_service || give_up "its service cannot be installed"
)sh";

}  // namespace weir::server::node_script
