package event

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAGroupNamedTextTakesThePlaceOfADialogsText(t *testing.T) {
	line, err := json.Marshal(Dialog{Kind: "tool", Text: "all of it", Captures: map[string]string{"text": "its own", "tool": "pulse"}})
	require.NoError(t, err)
	require.NotContains(t, string(line), "all of it")
	require.JSONEq(t, `{"kind":"tool","answer":"","text":"its own","abridged":false,"tool":"pulse"}`, string(line))
}
