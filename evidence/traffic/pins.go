package traffic

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"termarium/evidence/event"
)

// Hashes returns the hash of each definition in a list of tools, by name.
func Hashes(tools []json.RawMessage) map[string]string {
	hashes := map[string]string{}
	for name, d := range definitions(tools) {
		hashes[name] = d.hash()
	}
	return hashes
}

// ReadPins returns the hash of each tool's first definition in a log. If the log lists the tools of several servers, it
// takes those of the named one. A definition that a pin withheld is left out, so that a tap can pin its own log.
func ReadPins(log, server string) (map[string]string, error) {
	byServer, withheld := map[string]map[string]string{}, map[string]bool{}
	replay := &Replay{Emit: func(e event.Event) {
		switch body := e.Body.(type) {
		case event.MCPList:
			maps.Copy(body.Hashes, byServer[body.Server])
			byServer[body.Server] = body.Hashes
		case event.Gate:
			if body.Gate == event.GatePin {
				withheld[body.SHA256] = true
			}
		}
	}}
	if _, err := ScanFile(log, replay.Take); err != nil {
		return nil, err
	}
	servers := slices.Sorted(maps.Keys(byServer))
	if len(servers) == 1 {
		server = servers[0]
	}
	pins, found := byServer[server]
	switch {
	case len(servers) == 0:
		return nil, errors.New("it holds no list of tools")
	case !found:
		return nil, fmt.Errorf("it lists the tools of several servers (%s), so the server must have one of those names, in the plan or by --name", strings.Join(servers, ", "))
	}
	maps.DeleteFunc(pins, func(_, hash string) bool { return withheld[hash] })
	return pins, nil
}
