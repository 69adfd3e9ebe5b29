#!/bin/sh
# The two steps of lighter_add_bitcode.
#
# Usage: bitcode.sh compile COMPILER ARGUMENT...     leaves the device code in OBJECT.bc
#        bitcode.sh wrap LIGHTER OUTPUT OBJECT...    wraps the bitcode of those that have any
set -eu

step=$1
shift
if [ "$step" = wrap ]; then
  lighter=$1 output=$2
  shift 2
  for object; do
    shift
    [ ! -e "$object.bc" ] || set -- "$@" "$object.bc"
  done
  [ $# -gt 0 ] || { echo "lighter_add_bitcode: no source was compiled with -fopenmp-targets" >&2 && exit 1; }
  exec "$lighter" wrap "$@" -o "$output"
fi

object='' previous='' offloads=false
for word; do
  [ "$previous" != -o ] || object=$word
  case $word in
    -E) exec "$@" ;;
    -fopenmp-targets=*) offloads=true ;;
  esac
  previous=$word
done
rm -f "$object.bc"
$offloads || exec "$@"
# The object comes last, so that a failure leaves it out of date.
"$@" -w --offload-device-only -emit-llvm -o "$object.bc"
exec "$@" --offload-host-only
