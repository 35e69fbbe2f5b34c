#pragma once

// The POSIX shell behind `weir join-command`, in two stages. `join_routes.cpp` sets their variables.

#include <string_view>

namespace weir::api::join_script {

/// Gets `servers`, `token` and `ca`, and runs the installer in its own shell, with any flags for the agent as
/// arguments. Its lines are joined into one, so each ends a command or continues it, and none is a comment.
///
/// Without a folder of CAs that is empty, curl and wget would trust the system's as well. BusyBox's wget,
/// which verifies nothing, refuses these flags. The token stays off every command line.
inline constexpr std::string_view kLine = R"sh(
set -fu;
umask 077;
work=$(mktemp -d) && cd "$work" && mkdir none || exit;
clean() { rm -rf "$work"; };
trap clean EXIT;
printf "%s\n" "-----BEGIN CERTIFICATE-----" $ca "-----END CERTIFICATE-----" >ca;
echo "header=\"Authorization: Bearer $token\"" >curlrc;
echo "header=Authorization: Bearer $token" >wgetrc;
fetch() {
  set -- "$server/weir/v1/bootstrap/$1" "$2";
  if command -v curl >/dev/null; then
    curl -q -K curlrc -fsSg --noproxy "*" --connect-timeout 10 -y 30 --cacert ca --capath none -o "$2" "$1";
  else
    SSL_CERT_FILE=ca SSL_CERT_DIR=none wget --config=wgetrc -nv --no-proxy -t 1 -T 30 --ca-certificate=ca
      --ca-directory=none -O "$2" "$1";
  fi;
};
for server in $servers; do if fetch installer installer; then . ./installer; exit; fi; done;
echo "weir: cannot download from $servers; this needs curl or GNU wget, and a new line once this one has
  expired" >&2;
exit 1
)sh";

/// Gets `group`, and `sha256_ARCHITECTURE` for each agent that the server has. A line may be older than the
/// server, so this uses nothing of it but `servers`, `server`, `token`, `fetch` and the working directory.
inline constexpr std::string_view kInstaller = R"sh(
service=weir-agent.service
state=/var/lib/weir-agent
settings=/etc/default/weir-agent
# Not on the PATH, where it would hide a weir that has weir-server beside it.
own_program=/opt/weir-agent/bin/weir
own_unit=/etc/systemd/system/$service
mark='# Written by the line from weir join-command.'
replaced_files="$settings $own_program $own_unit"
server_list=$(printf %s "$servers" | tr ' ' ,)

say() { printf 'weir: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }

# put FILE PATH: whoever reads or runs PATH meanwhile keeps the old one.
put() { mkdir -p "${2%/*}" && cp -p "$1" "$2.new" && mv -f "$2.new" "$2"; }

# Those of the last time stay, since a node cannot change its name.
choose_flags() {
  for flag; do
    case $flag in
      '' | *[!A-Za-z0-9_=:,./@+-]*) die "the flag '$flag' may have only letters, digits and _=:,./@+-" ;;
    esac
  done
  flags=$*
  if [ -z "$flags" ] && [ -e $settings ]; then flags=$(sed -n 's/^WEIR_AGENT_FLAGS=//p' $settings); fi
}

# That of the package, or of cmake --install.
find_installed_unit() {
  for folder in /usr/local/lib /usr/lib /lib; do
    if [ -e $folder/systemd/system/$service ]; then echo $folder/systemd/system/$service; return; fi
  done
}

is_own_unit() { grep -qsxF "$mark" $own_unit; }

download_program() {
  case $(uname -m) in
    x86_64) architecture=amd64 sum=${sha256_amd64:-} ;;
    aarch64) architecture=arm64 sum=${sha256_arm64:-} ;;
    *) die "there is no agent for $(uname -m); Weir runs on x86_64 and aarch64" ;;
  esac
  [ -n "$sum" ] || die "the server has no agent for $architecture hosts;" \
    "copy the weir of such a build beside weir-server, as weir-$architecture"
  fetch "agents/$architecture" program || die "cannot download the agent from $server; run this again"
  [ "$(sha256sum <program)" = "$sum  -" ] || die "the agent from $server has the wrong SHA-256; run this again"
}

# It is tried where it will lie, since /tmp may not allow programs.
install_program() {
  if ! { chmod 755 program && put program $own_program.trial && $own_program.trial --version >/dev/null; }; then
    rm -f $own_program.trial
    die "the server's agent for $architecture cannot be installed in ${own_program%/*}, or does not run here"
  fi
  mv -f $own_program.trial $own_program
}

write_token() { (umask 077 && mkdir -p $state && echo "$token" >$state/join.token); }

write_settings() {
  {
    grep -sv -e ^WEIR_SERVER= -e ^WEIR_GROUP= -e ^WEIR_AGENT_FLAGS= $settings
    printf '%s\n' "WEIR_SERVER=$server_list" "WEIR_GROUP=$group" "WEIR_AGENT_FLAGS=$flags"
  } >draft && chmod 600 draft && put draft $settings
}

write_unit() {
  cat >unit <<UNIT && put unit $own_unit
$mark
[Unit]
Description=Weir agent
Wants=network-online.target
After=network-online.target remote-fs.target nss-user-lookup.target
After=weir-server.service docker.service nvidia-fabricmanager.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=$settings
Environment=HOME=/root
ExecStart=$own_program agent --state-dir $state --join-token-file $state/join.token \\
  --server \${WEIR_SERVER} --group \${WEIR_GROUP} \$WEIR_AGENT_FLAGS
Restart=always
RestartSec=5
KillMode=process
OOMPolicy=continue
TasksMax=infinity
LimitMEMLOCK=infinity
LimitNOFILE=524288

[Install]
WantedBy=multi-user.target
UNIT
}

remember_host() {
  was_enabled=false was_active=false
  if systemctl --quiet is-enabled $service 2>/dev/null; then was_enabled=true; fi
  if systemctl --quiet is-active $service; then was_active=true; fi
  # The node's credential too, since another server's join token would change what it pins.
  for file in $replaced_files $state/node.token; do
    if [ -e "$file" ]; then put "$file" "before$file" || exit; fi
  done
}

# A new credential stays, in case the server has taken it at the last moment.
restore_host() {
  systemctl stop $service
  systemctl --quiet disable $service
  for file in $replaced_files; do
    if [ -e "before$file" ]; then put "before$file" "$file"; else rm -f "$file"; fi
  done
  if [ -e before$state/node.token ]; then put before$state/node.token $state/node.token; fi
  rm -f $state/join.token
  systemctl daemon-reload
  if $was_enabled; then systemctl --quiet enable $service; fi
  if $was_active; then systemctl start $service; fi
}

start_service() {
  write_token && write_settings || return
  if [ -z "$installed_unit" ]; then
    write_unit || return
  elif is_own_unit; then
    rm -f $own_unit $own_program || return
  fi
  systemctl daemon-reload && systemctl --quiet reenable $service && systemctl stop $service &&
    rm -f $state/joined && systemctl start $service
}

await_joining() {
  seconds=0
  until [ -e $state/joined ]; do
    [ $((seconds += 1)) -le 60 ] && systemctl --quiet is-active $service || return
    sleep 1
  done
}

main() {
  [ "$(id -u)" = 0 ] || die "the agent is installed by root; run this as root"
  [ "$(uname -s)" = Linux ] || die "the agent runs only on Linux"
  umask 022
  choose_flags "$@"
  installed_unit=$(find_installed_unit)
  if [ -n "$installed_unit" ]; then
    program=$(sed -n 's/^ExecStart=\(.*\) agent .*/\1/p' "$installed_unit")
    say "using $program, which is installed already"
  else
    [ ! -e $own_unit ] || is_own_unit || die "$own_unit was written by someone else; remove it first"
    program=$own_program
    download_program
  fi

  if ! systemctl show-environment >/dev/null 2>&1; then
    [ -n "$installed_unit" ] || install_program || exit
    write_token || exit
    say "this host has not joined yet, since it does not run systemd. Before the token expires, run as root:"
    printf '%s\n' "$program agent --state-dir $state --join-token-file $state/join.token \
--server '$server_list' --group $group $flags"
    exit 1
  fi

  remember_host
  [ -n "$installed_unit" ] || install_program || exit
  if start_service && await_joining; then
    rm -f $state/join.token
    say "this host has joined the group $group as the node $(cat $state/joined)"
  else
    journalctl --quiet --no-pager --output cat --lines 8 --unit $service >&2
    restore_host
    die "this host has not joined, so its service is as it was before; see journalctl -u $service"
  fi
}

main "$@"
)sh";

}  // namespace weir::api::join_script
