package traffic

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDecodeObjectAgreesWithTheStandardLibrary(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		`"a":1`, `"a" : "b\n"`, `"\u0061":[1, {}]`, `"\ud800":null`, `"b":{"c":"\ud800"}`, `"c":01`, `"d":"\x"`, "\"e\":\"\t\"",
		`"f":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000), ",", " ", "}", "{", "null",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := "{" + strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "members"), ",") + "}" + rapid.SampledFrom([]string{"", " ", "{}", "x"}).Draw(t, "end")
		require.Equal(t, decode[object]([]byte(text)), decodeObject([]byte(text)))
	})
}

func TestALongMessageIsLoggedOnOneLine(t *testing.T) {
	long := strings.Repeat(`a \"line\"\n`, 5000)
	for _, message := range []string{`{"id": 1, "result": "` + long + `"}`, "{\"id\":1,\r\n\"result\":\"" + long + `"}`} {
		var line []byte
		reader := Reader{Connection: "c", Emit: func(r Record) { line, _ = r.Line() }}
		reader.Read(Frame{Data: []byte(message)})
		assert.Equal(t, len(line)-1, strings.IndexAny(string(line), "\r\n"))
		var record Record
		require.NoError(t, json.Unmarshal(line, &record))
		assert.Equal(t, Response, record.Kind)
		assert.JSONEq(t, message, string(record.Message))
	}
}
