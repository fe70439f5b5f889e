# shellcheck shell=bash
# Outlives a test process, to end the servers that it left and remove its directory, $1.
# Reads "add PID" and "forget PID" until the test process ends.

declare -A servers
while read -r verb pid; do
    if [[ $verb == add ]]; then servers[$pid]=1; else unset "servers[$pid]"; fi
done

is_running() { [[ $(<"/proc/$1/stat") == *') '[^Z]* ]]; }

for pid in "${!servers[@]}"; do
    kill -QUIT "$pid"
    read -ra children <"/proc/$pid/task/$pid/children"
    kill -CONT "$pid" "${children[@]}"
done
for pid in "${!servers[@]}"; do
    while is_running "$pid" && ((++polls < 300)); do sleep 0.1; done
    if is_running "$pid"; then kill -KILL "$pid"; fi
done
rm -rf "$1"
