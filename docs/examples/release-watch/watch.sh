#!/usr/bin/env bash
# Tests a client's profile on its newest release, runs a study on that release and on the pinned one, and compares them.
#
#   watch.sh CLIENT npm:PACKAGE|pypi:PACKAGE PLAN OUT [VERSION]
#
# VERSION takes the place of the newest release. The plan must be in a folder of its own, and have no `versions` key.
# Exit status: 0 nothing changed, 1 behaviour changed, 2 the watch could not be made, 3 the profile fails on the release.
set -euo pipefail

stop() {
	echo "$2" >&2
	exit "$1"
}

newest() {
	case $1 in
	npm:*) npm view "${1#npm:}" version ;;
	pypi:*) python3 -m pip index versions "${1#pypi:}" | sed -n '1s/.*(\(.*\))$/\1/p' ;;
	*) stop 2 "A package is written npm:NAME or pypi:NAME, and not $1." ;;
	esac
}

[ $# = 4 ] || [ $# = 5 ] || stop 2 "usage: $0 CLIENT npm:PACKAGE|pypi:PACKAGE PLAN OUT [VERSION]"
client=$1
package=$2
plan=$(basename "$3")
out=$(realpath -m "$4")
[ -f "$3" ] || stop 2 "There is no plan $3."
[ ! -e "$out" ] || stop 2 "$out exists; name a new folder."
cd "$(dirname "$3")" # so that every command finds the profiles beside the plan
[[ $out != "$(pwd -P)"/* ]] || stop 2 "$out must lie outside the plan's folder."

pinned=$(termarium client list --json | jq -r --arg name "$client" '.[] | select(.name == $name) | .pinned') || exit 2
[ -n "$pinned" ] || stop 2 "No profile named $client pins a version."
release=${5:-$(newest "$package")} || stop 2 "The newest release of $package was not found."
if [ "$release" = "$pinned" ]; then
	echo "$client $pinned is the pinned version; there is nothing new."
	exit 0
fi

termarium client install "$client@$release" || exit 2
mkdir -p "$out"
cp -R . "$out/study"
printf '\nversions: {"%s": "%s"}\n' "$client" "$release" >>"$out/study/$plan"
termarium check "$out/study/$plan" || exit 2

termarium client test "$client@$release" --live --out "$out/profile" ||
	stop 3 "The profile $client does not fit $release, so a study's results on it could not be trusted."

termarium run "$plan" --out "$out/pinned" || stop 2 "The study did not complete on $client $pinned."
# With the status 3, some runs have no valid attempt. If that leaves a cell empty, compare reports it as lost.
termarium run "$out/study/$plan" --out "$out/release" || [ $? = 3 ] || stop 2 "The study did not complete on $client $release."

cd "$out"
status=0
termarium compare pinned release || status=$?
case $status in
0) echo "$client behaves alike in $pinned and $release." ;;
1) stop 1 "The behaviour of $client changed between $pinned and $release." ;;
*) exit 2 ;;
esac
