#!/usr/bin/env bash
# Usage: watched.sh COMMAND...
# Runs a command with Oclgrind's checks on. Oclgrind only prints what it finds, so anything on standard error fails.

export OCLGRIND_CHECK_API=1 OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_MAX_ERRORS=10
{ complaints=$("$@" 2>&1 >&3); } 3>&1
status=$?
[[ -z $complaints ]] && exit "$status"
echo "$complaints" >&2
exit 1
