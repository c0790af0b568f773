package sheet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestWriteDisarmsFormulas(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Write(&out, [][]string{{"=1+1", " @a", "-1.5", "-1+1", "a;=b", "\t=c\n\x1b[2J", "a-b"}}))
	assert.Equal(t, `'=1+1,' @a,-1.5,'-1+1,a;'=b,\t=c\n\x1b[2J,a-b`+"\n", out.String())
}

func read(t *testing.T, text string) ([]Row, error) {
	path := filepath.Join(t.TempDir(), "sheet.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return Read(path, "id", "after-change")
}

func TestReadAsSpreadsheetsSave(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tafter-change\r\nA\tx\r\nB\ty\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":            "id,after-change,notes\nA,x,\"one, two;\nthree\"\nB,y",
		"BOM and CRLF":     "\ufeffid,after-change\r\nA,x\r\nB,y\r\n",
		"CR":               "id,after-change\rA,x\rB,y\r",
		"semicolons":       "sep=;\nid;after-change;notes\nA;x;a,b\nB;y;\n",
		"UTF-16 and tabs":  utf16,
		"title and blanks": "My \"codes\",,\n,,\n, ID , After Change\n,A , x\n,,\n\n,B, \"y\"\n",
		"other columns":    "notes,after_change,\"id\"\ncaf\xe9,x,A\n,y,B\n",
	} {
		rows, err := read(t, text)
		require.NoError(t, err, name)
		require.Len(t, rows, 2, name)
		assert.Equal(t, [][]string{{"A", "x"}, {"B", "y"}}, [][]string{rows[0].Values, rows[1].Values}, name)
	}
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "save the sheet as CSV",
		"PK\x03\x04\x14\x00":             "save the sheet as CSV",
		"\nid,before\n":                  `sheet.csv:2: the column "after-change" is missing`,
		"id,after-change,After change\n": "two columns",
		"id,after-change\nA,\"x\nB,y\n":  "sheet.csv:2: ",
	} {
		_, err := read(t, text)
		require.ErrorContains(t, err, want)
	}
}
