package analysistest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Cast returns a recording of a terminal of 60 columns and 12 rows, with one piece of output a second, from second 1.
func Cast(outputs ...string) string {
	var cast strings.Builder
	cast.WriteString(`{"version":2,"width":60,"height":12}` + "\n")
	for i, output := range outputs {
		data, _ := json.Marshal(output) // a string always can be
		fmt.Fprintf(&cast, "[%d.0,\"o\",%s]\n", i+1, data)
	}
	return cast.String()
}
