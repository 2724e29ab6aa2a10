#!/bin/sh
# Every system command of a test's Pi, by the name that it is called. Each call is recorded, and
# files in the Pi's root folder say how it answers.
name=${0##*/} root=$INSULSCOPE_ROOT
[ "$name" = sudo ] || echo "$name $*" >>"$root/calls"

is_running() {
  read -r pid <"$root/pid" && read -r _ _ state _ <"/proc/$pid/stat" && [ "$state" != Z ]
} 2>/dev/null

stop() {
  if is_running; then kill "$pid"; fi
  while is_running; do sleep 0.01; done
  : >"$root/pid"
}

case "$name $1" in
"sudo -S")
  if [ -e "$root/password" ]; then
    until printf %s "$3" >&2 && read -r typed || exit 1; [ "$typed" = "$(cat "$root/password")" ]; do :; done
  fi
  shift 3
  if [ -e "$root/spy.py" ]; then exec python3 -I -c "$(cat "$root/spy.py")$4"; fi
  exec "$@" ;;
"runuser -u") shift 3 && exec "$@" ;;
"dpkg --print-architecture") cat "$root/architecture" ;;
"dpkg-query --show") cat "$root/packages" ;;
"dpkg --configure") rm -f "$root/interrupted" ;;
apt-get*)
  if [ -e "$root/interrupted" ]; then echo "E: dpkg was interrupted" >&2 && exit 100; fi
  case "$*" in *update) [ ! -e "$root/locked" ] || exit 100 ;; esac
  if [ -e "$root/offline" ]; then echo "E: Failed to fetch" >&2 && exit 100; fi
  printf '%s installed\n' "$@" >>"$root/packages" ;;
"id insulscope") [ -e "$root/user" ] ;;
useradd*) : >"$root/user" ;;
journalctl*) tail "$3" "$root/journal" ;;
"systemctl stop") stop ;;
"systemctl restart") stop && exec python3 -I -S "$root/start_unit.py" ;;
"systemctl show")
  if is_running; then printf 'ActiveState=active\nMainPID=%s\n' "$pid"
  else printf 'ActiveState=failed\nMainPID=0\n'; fi ;;
esac
