package yamlfile

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

type sample struct {
	Name  string        `yaml:"name,required"`
	Shade string        `yaml:"shade" enum:"light,dark"`
	Loud  bool          `yaml:"loud"`
	Pause time.Duration `yaml:"pause"`
	Moves []move        `yaml:"moves"`
	Sizes Map[At[int]]  `yaml:"sizes"`
	Extra JSON          `yaml:"extra"`
}

type move struct {
	Rest *struct{} `yaml:"rest,bare"`
	Walk *walk     `yaml:"walk"`
}

type walk struct {
	Pos   Pos
	Paces int `yaml:"paces,short"`
}

func (w *walk) Validate() error {
	if w.Paces < 0 {
		return errors.New("nobody walks backwards")
	}
	return nil
}

const written = `name: 1.10
loud: Yes
pause: 1m30s
moves: [rest, walk: 3, walk: {paces: "4"}]
x-base: &base {b: 1, c: 2}
sizes: {z: 0, <<: *base, c: 3}
extra: {z: [1, 0x10, 1.50, "2", ~, true, no, 2026-01-01], a: {}}
`

func TestDecode(t *testing.T) {
	var got sample
	require.NoError(t, Unmarshal("f", []byte(written), &got))
	assert.Equal(t, sample{
		Name: "1.10", Loud: true, Pause: 90 * time.Second,
		Moves: []move{{Rest: &struct{}{}}, {Walk: &walk{Pos{"f", 4}, 3}}, {Walk: &walk{Pos{"f", 4}, 4}}},
		Sizes: Map[At[int]]{{"z", At[int]{0, Pos{"f", 6}}, Pos{"f", 6}}, {"b", At[int]{1, Pos{"f", 5}}, Pos{"f", 5}}, {"c", At[int]{3, Pos{"f", 6}}, Pos{"f", 6}}},
		Extra: JSON(`{"z":[1,16,1.50,"2",null,true,"no","2026-01-01"],"a":{}}`),
	}, got)
}

func TestEveryFaultHasItsLine(t *testing.T) {
	err := Unmarshal("f", []byte("shade: drak\nloud: 1\nmoves:\n  - walk\n  - walk: -1\n  - rset\nsizes: [1]\n"), &sample{})
	assert.EqualError(t, err, `f:1: the key "name" is missing
f:1: unknown shade "drak" (did you mean "dark"?)
f:2: expected true or false, found "1"
f:4: "walk" needs a value, as in `+"`walk: …`"+`
f:5: nobody walks backwards
f:6: unknown move "rset" (did you mean "rest"?)
f:7: expected keys and values, found a list`)
}

func TestOverlayKeepsEachValuesFile(t *testing.T) {
	base, err := Parse("base", []byte("name: a\nmoves: [rest, rest]\nsizes: {a: 1, b: 2}"))
	require.NoError(t, err)
	top, err := Parse("top", []byte("moves: rest\nsizes: {b: 3}"))
	require.NoError(t, err)
	var got sample
	require.NoError(t, Decode(Overlay(base, top), &got, nil))
	assert.Len(t, got.Moves, 1)
	assert.Equal(t, []At[int]{{1, Pos{"base", 3}}, {3, Pos{"top", 2}}}, []At[int]{got.Sizes[0].Value, got.Sizes[1].Value})
}

func TestSchemaAgreesWithTheDecoder(t *testing.T) {
	schema, err := SchemaFor[sample]("sample").Resolve(nil)
	require.NoError(t, err)
	for _, text := range []string{written, "name: a\nmoves: rest", "shade: dark", "name: a\nshade: grey", "name: a\nmoves: [walk]", "name: a\nmoves: [{run: 1}]"} {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		data, err := json.Marshal(value)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &value))
		assert.Equal(t, Unmarshal("f", []byte(text), &sample{}) == nil, schema.Validate(value) == nil, text)
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(written))
	f.Add([]byte("\xff\xfea\x00: &a [*a]\n---\n? [x]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := Unmarshal("f", data, &sample{}); err != nil {
			assert.Regexp(t, `^f:\d+: `, err.Error())
		}
	})
}
