# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Completion for gpuio-getstats. It needs the bash-completion package.

_gpuio_getstats_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_gpuio_getstats() {
	local cur prev words cword split i root=/sys/fs/cgroup

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_init_completion && _command_offset $((i + 1))
			return
		fi
	done
	_init_completion -s || return

	case $prev in
	-p | -t | --pid) _gpuio_getstats_offer "$(ps -eo pid=)" ;;
	--tid) _gpuio_getstats_offer "$(ps -eLo tid=)" ;;
	-d | --gpu) _gpuio_getstats_offer "$("$1" 2>/dev/null | grep -oE '^gpu[0-9]+')" ;;
	-l | --level) _gpuio_getstats_offer '1 2 3' ;;
	-C | --cgroup | --opt-out | --opt-in)
		[[ $cur == "$root"* ]] && root=
		mapfile -t COMPREPLY < <(compgen -d -S / -- "$root/${cur#/}")
		COMPREPLY=("${COMPREPLY[@]#"$root"}")
		compopt -o nospace -o filenames 2>/dev/null
		;;
	-o | --output | --self-check | --from) _filedir ;;
	--job) _gpuio_getstats_offer "$(squeue -h --me -t running -o %A 2>/dev/null)" ;;
	--interval | --count | --container | --pod) ;;
	*)
		if [[ $cur != -* && " ${words[*]} " =~ \ --(attach|detach|check|compare)\  ]]; then
			_filedir
		elif [[ $split != true ]]; then
			_gpuio_getstats_offer "$("$1" --help | grep -oE -- '--[a-z-]+' | sort -u)"
		fi
		;;
	esac
}

complete -F _gpuio_getstats gpuio-getstats
