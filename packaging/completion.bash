# Completion for `lighter`. It reads commands, options and their values from the command's --help.
# shellcheck shell=bash

# _lighter_offer WORDS START [PREFIX]
_lighter_offer() {
  mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2")
}

# _lighter_value HELP_LINE START
_lighter_value() {
  local choices='[a-z]+(, [a-z]+)+ or [a-z]+' words earlier=
  if [[ $1 =~ $choices ]]; then
    words=${BASH_REMATCH[0]/ or / }
    [[ $1 != *'with commas'* ]] || earlier=${2%"${2##*,}"}
    _lighter_offer "${words//,/}" "${2#"$earlier"}" "$earlier"
  elif [[ $1 == *' DIR '* ]]; then
    compopt -o dirnames
  elif [[ $1 == *' FILE '* || $1 == *' OUT.o '* ]]; then
    compopt -o default
  fi
}

# _lighter_program INDEX START, for the command line that begins at that word.
_lighter_program() {
  if declare -F _command_offset >/dev/null; then
    _command_offset "$1"
  elif (($1 == COMP_CWORD)); then
    compopt -o filenames
    mapfile -t COMPREPLY < <(compgen -c -- "$2")
  else
    compopt -o default
  fi
}

_lighter() {
  local IFS=$' \t\n' lighter=${1/#\~\//$HOME/} start=$2 help line word at=2 flags=
  local option='^  ((-[a-z]), )?(--[a-z-]+)( [A-Z][A-Za-z.]* )?'
  local -A with_value=()
  lighter=${lighter//[\\\"\']/}
  COMPREPLY=()

  if ((COMP_CWORD == 1)); then
    help=$("$lighter" --help 2>/dev/null) || return 0
  else
    help=$("$lighter" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
  fi
  while IFS= read -r line; do
    [[ $line =~ $option ]] || continue
    flags+=" ${BASH_REMATCH[3]}"
    [[ ${BASH_REMATCH[4]} ]] || continue
    for word in "${BASH_REMATCH[2]}" "${BASH_REMATCH[3]}"; do with_value[_$word]=$line; done
  done <<<"$help"
  if ((COMP_CWORD == 1)); then
    [[ $start == -* ]] || flags=$(sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
    _lighter_offer "$flags" "$start"
    return 0
  fi

  # Skips options and their values. Bash makes three words of --flag=value.
  while ((at <= COMP_CWORD)); do
    word=${COMP_WORDS[at]}
    line=${with_value[_$word]:-}
    if [[ $word != -* ]]; then
      [[ $help != *' -- PROGRAM'* ]] || break
    elif ((at == COMP_CWORD)); then
      _lighter_offer "$flags" "$start"
      return 0
    elif [[ $word == -- ]]; then
      ((++at))
      break
    elif [[ $line || ${COMP_WORDS[at + 1]} == = ]]; then
      [[ ${COMP_WORDS[at + 1]} != = ]] || ((++at))
      if ((++at >= COMP_CWORD)); then
        _lighter_value "$line" "$start"
        return 0
      fi
    fi
    ((++at))
  done

  case ${help%%$'\n'*} in
  *PROGRAM*) _lighter_program "$at" "$start" ;;
  *FILE* | *IMAGE* | *DIR*) compopt -o default ;;
  *) _lighter_offer "$flags" "$start" ;;
  esac
}

complete -F _lighter lighter
