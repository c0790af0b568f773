package table

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var awkward = rapid.StringOf(rapid.RuneFrom([]rune("a0é \"\\,;|\t\n")))

func TestWhatAWriterSavesIsReadExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		out := csv.NewWriter(&text)
		out.Comma = rapid.SampledFrom([]rune(separators)).Draw(t, "separator")
		want := [][]string{{"first", "id", "last"}}
		for range rapid.IntRange(1, 4).Draw(t, "rows") {
			want = append(want, []string{awkward.Draw(t, "first"), "x", awkward.Draw(t, "last")})
		}
		require.NoError(t, out.WriteAll(want))
		header, rows, err := Parse("t.csv", awkward.Draw(t, "title")+"\n"+text.String(), "ID")
		require.NoError(t, err)
		got := [][]string{header.Cells}
		for _, row := range rows {
			got = append(got, row.Cells)
		}
		require.Equal(t, want, got)
	})
}

// A quote that is out of place must never swallow the rows below it.
func TestNoRowIsLostToAStrayQuote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.SampledFrom([]string{"id,a\n", "id, a\n"}).Draw(t, "header")
		_, rows, err := Parse("t.csv", header+awkward.Draw(t, "rows")+"\nlast,row\n", "id")
		if err != nil {
			require.ErrorContains(t, err, `"`)
			return
		}
		require.Equal(t, []string{"last", "row"}, rows[len(rows)-1].Cells)
	})
}
