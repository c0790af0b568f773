#!/bin/sh
# hook.sh NAME [FIELD] takes a while, and then has the client show the name and the lines of ~/hook.txt.
cat > /dev/null
sleep 2
printf '{"%s": "Hook at %s' "${2:-systemMessage}" "$1"
while IFS= read -r line; do printf '\\n%s' "$line"; done < ~/hook.txt
printf '"}\n'
