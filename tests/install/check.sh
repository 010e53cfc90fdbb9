#!/usr/bin/env bash
# Usage: check.sh FOLDER [STAGE...]. Installs the last commit on a bare Debian in each way that the manual gives, and
# runs both kinds of job. `make test-install` gives it namespaces of its own, so its mounts and processes end with it.
# $SUITE picks another Debian release.
set -euo pipefail
[ $$ -eq 1 ] || { echo "Run this through make test-install." >&2; exit 2; }
repository=$PWD work=$(realpath -m "$1")
suite=${SUITE:-bookworm}
base=$work/$suite
shift

inside() {
    chroot "$1" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "${@:2}"
}

new_root() {
    rm -rf --one-file-system "$1"
    cp -a "$base" "$1"
    mount -t proc proc "$1/proc"
    inside "$1" apt-get update -qq
}

# Starts a command that serves, and sets `url` when it is ready.
serve() {
    : >"$work/log"
    "$@" >>"$work/log" 2>&1 &
    until url=$(grep -oP '^listening on \K.*' "$work/log"); do
        kill -0 $! || { tail -n 30 "$work/log"; exit 1; }
        sleep 0.5
    done
}

# The daemon is the process that holds its data folder's lock.
stop() {
    kill "$(lslocks --noheadings --output PID,PATH | awk '$2 ~ /\/lock$/ {print $1}')"
    wait $!
}

# Takes a token, and then any prefix for curl.
run_both_kinds() {
    local aether='{"preset": "electrostatic-quick", "data": {"simulate": {"scenes": 20}}, "train": {"steps": 20}}'
    for spec in '{"preset": "spring"}' "$aether"; do
        "${@:2}" curl -sS --oauth2-bearer "$1" -d "$spec" "$url/jobs?wait=300" |
            jq -ec 'select(.state == "succeeded") | [.kind, .state]'
    done
    "${@:2}" curl -fsS -o /dev/null "$url/"
}

# Only make is added to the bare system. The README's commands are taken from the README.
check_source() {
    local root=$work/source
    new_root "$root"
    inside "$root" apt-get install -y -qq --no-install-recommends make >/dev/null
    git clone --quiet "file://$repository" "$root/checkout"
    serve inside "$root" make -C /checkout run ARGS='--listen 127.0.0.1:0'
    local commands
    commands=$(grep -m 3 -E '^(export|curl) ' "$root/checkout/README.md")
    inside "$root" sh -ec "cd /checkout; ${commands//localhost:8080/$url}" 2>/dev/null |
        jq -ec '.result.verdict // empty | select(. == "ok")'
    stop

    inside "$root" make -C /checkout install deb >/dev/null
    cp "$root"/checkout/build/fieldwork_*.deb "$work/fieldwork.deb"
    rm -r "$root/checkout"
    serve inside "$root" fieldworkd serve --listen 127.0.0.1:0
    run_both_kinds "$(cat "$root/data/admin.token")"
    stop
}

# The package that check_source built, where nothing but its Depends are added, run as its unit would run it.
check_package() {
    local root=$work/package command
    new_root "$root"
    cp "$work/fieldwork.deb" "$root/tmp"
    inside "$root" apt-get install -y -qq --no-install-recommends /tmp/fieldwork.deb >/dev/null
    test -L "$root/etc/systemd/system/multi-user.target.wants/fieldwork.service"
    command=$(sed -n 's/^ExecStart=//p' "$root/usr/lib/systemd/system/fieldwork.service")
    serve inside "$root" FIELDWORK_OPTIONS='--listen 127.0.0.1:0' \
        setpriv --reuid fieldwork --regid fieldwork --clear-groups --no-new-privs sh -c "exec $command"
    run_both_kinds "$(cat "$root/var/lib/fieldwork/admin.token")"
    stop
    inside "$root" apt-get purge -y -qq fieldwork >/dev/null
    test -s "$root/var/lib/fieldwork/fieldwork.db" -a ! -e "$root/usr/bin/fieldworkd"
}

# The image listens on every interface, so it runs in a network that has only loopback.
check_image() {
    rm -rf "$work/images"
    export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
    local buildah=(buildah --root "$work/images" --runroot "$work/images/run" --storage-driver vfs)
    local bare container settings network command token
    bare=$("${buildah[@]}" from scratch)
    "${buildah[@]}" add --quiet "$bare" "$base" / >/dev/null
    "${buildah[@]}" commit --quiet --rm "$bare" localhost/bare >/dev/null
    "${buildah[@]}" build --quiet --pull-never --build-arg BASE=localhost/bare -f docker/Dockerfile -t fieldwork .
    container=$("${buildah[@]}" from --pull-never fieldwork)
    settings=$("${buildah[@]}" inspect --type image fieldwork | jq .Docker.config)
    jq -e '.Volumes | has("/data")' <<<"$settings" >/dev/null
    test "$("${buildah[@]}" run "$container" id -u)" -ne 0

    unshare --net sleep infinity &
    network=(nsenter --net="/proc/$!/ns/net")
    until [ "$(readlink "/proc/$!/ns/net")" != "$(readlink /proc/1/ns/net)" ]; do sleep 0.1; done
    "${network[@]}" ip link set lo up
    mapfile -t command < <(jq -r '.Entrypoint + .Cmd | .[]' <<<"$settings")
    serve "${network[@]}" "${buildah[@]}" run "$container" "${command[@]}"
    "${network[@]}" "${buildah[@]}" run "$container" sh -c "$(jq -r '.Healthcheck.Test[1]' <<<"$settings")" | jq -c .
    token=$("${buildah[@]}" run "$container" cat /data/admin.token)
    url=http://127.0.0.1:8080 run_both_kinds "$token" "${network[@]}"
    stop
}

if [ ! -e "$base" ]; then
    rm -rf --one-file-system "$base.new" && mkdir -p "$base.new"
    debootstrap --variant=minbase "$suite" "$base.new" >/dev/null
    mv "$base.new" "$base"
fi
[ $# -gt 0 ] || set -- source package image
for stage; do
    echo "== $stage"
    "check_$stage"
done
echo "Passed on Debian $suite: $*"
