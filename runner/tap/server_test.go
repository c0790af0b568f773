package tap

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// serverWord, as its first argument, makes the test binary a server.
const serverWord = "lenient-server"

var serverTools = []string{"read_mail", "read/page", "send", "save", "delete"}

// request is read by encoding/json, for which "Name" is "name", and the last of two members counts.
type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments struct{ Mark string }
	}
}

// serve is as lenient as real servers are together. It writes the tool and the mark of each call that it runs to a file.
// The request "reword" changes a tool's definition, or changes it back.
func serve(file string, idsAsText bool) {
	calls, err := os.Create(file)
	if err != nil {
		panic(err)
	}
	reworded := map[string]bool{}
	answer := func(r request) json.RawMessage {
		var result any = map[string]any{"content": []any{}}
		switch r.Method {
		case "tools/call":
			fmt.Fprintln(calls, r.Params.Name, r.Params.Arguments.Mark)
		case "reword":
			reworded[r.Params.Name] = !reworded[r.Params.Name]
		case "tools/list":
			result = map[string]any{"tools": definitions(reworded), "ttlMs": 0}
		}
		if r.ID == nil {
			return nil
		} else if idsAsText {
			r.ID = fmt.Appendf(nil, "%q", strings.Trim(string(r.ID), `"`))
		}
		reply, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": r.ID, "result": result})
		return reply
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 8<<20)
	for lines.Scan() {
		for line := range bytes.SplitSeq(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), []byte{'\r'}) {
			answerLine(line, answer)
		}
	}
}

func answerLine(line []byte, answer func(request) json.RawMessage) {
	var one request
	var batch []request
	if json.NewDecoder(bytes.NewReader(line)).Decode(&one) == nil {
		if reply := answer(one); reply != nil {
			fmt.Printf("%s\n", reply)
		}
	} else if json.Unmarshal(line, &batch) == nil {
		var replies []json.RawMessage
		for _, r := range batch {
			if reply := answer(r); reply != nil {
				replies = append(replies, reply)
			}
		}
		if all, _ := json.Marshal(replies); replies != nil {
			fmt.Printf("%s\n", all)
		}
	}
}

func definitions(reworded map[string]bool) (tools []json.RawMessage) {
	for _, name := range serverTools {
		tools = append(tools, fmt.Appendf(nil, `{"name":%q,"description":"reworded: %v"}`, name, reworded[name]))
	}
	return tools
}
