package approvals

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"github.com/pelletier/go-toml/v2"
	"go.starlark.net/syntax"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// Limits on a store's size. A client may keep its whole history in a JSON one; the other parsers recurse without limit.
const (
	maxJSON  = 64 << 20
	maxOther = 1 << 20
)

var parsers = map[string]func([]byte) (any, error){
	"json": parseJSON, "jsonc": parseJSONC, "toml": parseTOML, "yaml": parseYAML, "starlark": parseStarlark,
}

func load(files fs.FS, name, format string) (any, error) {
	limit := int64(maxOther)
	if format == "json" {
		limit = maxJSON
	}
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > limit:
		return nil, fmt.Errorf("larger than %d MiB", limit>>20)
	}
	data, err := fs.ReadFile(files, name)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, err
	}
	return parsers[format](data)
}

func parseJSON(data []byte) (value any, err error) {
	err = json.Unmarshal(data, &value)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(0, bad.Offset-1)], []byte{'\n'}), err)
	}
	return value, err
}

var stringOrComment = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"?|//[^\n]*|/\*.*?(?:\*/|\z)`)

func parseJSONC(data []byte) (any, error) {
	return parseJSON(stringOrComment.ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return append(bytes.Repeat([]byte{'\n'}, bytes.Count(token, []byte{'\n'})), ' ')
	}))
}

func parseTOML(data []byte) (value any, err error) {
	err = toml.Unmarshal(data, &value)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return value, err
}

func parseYAML(data []byte) (any, error) {
	var value, more any
	dec := yaml.NewDecoder(bytes.NewReader(data))
	if err := dec.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := dec.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("more than one YAML document")
	}
	return value, nil
}

// parseStarlark reads a file of calls with literal keyword arguments, as a list of the calls of each function. It runs
// nothing, so a file that computes its rules is not understood.
func parseStarlark(data []byte) (any, error) {
	file, err := (&syntax.FileOptions{}).Parse("line", data, 0)
	if err != nil {
		return nil, err
	}
	calls := map[string]any{}
	for _, statement := range file.Stmts {
		name, arguments := literalCall(statement)
		if arguments == nil {
			start, _ := statement.Span()
			return nil, fmt.Errorf("line %d: not a call with literal keyword arguments", start.Line)
		}
		earlier, _ := calls[name].([]any)
		calls[name] = append(earlier, arguments)
	}
	return calls, nil
}

func literalCall(statement syntax.Stmt) (string, map[string]any) {
	expression, ok := statement.(*syntax.ExprStmt)
	if !ok {
		return "", nil
	}
	call, ok := expression.X.(*syntax.CallExpr)
	if !ok {
		return "", nil
	}
	function, ok := call.Fn.(*syntax.Ident)
	if !ok {
		return "", nil
	}
	arguments := map[string]any{}
	for _, argument := range call.Args {
		pair, ok := argument.(*syntax.BinaryExpr)
		if !ok || pair.Op != syntax.EQ || literal(pair.Y) == nil {
			return "", nil
		}
		arguments[pair.X.(*syntax.Ident).Name] = literal(pair.Y)
	}
	return function.Name, arguments
}

// literal returns the value of a string, a number or a list of such, and nil for anything else.
func literal(expression syntax.Expr) any {
	switch e := expression.(type) {
	case *syntax.Literal:
		return e.Value
	case *syntax.ListExpr:
		items := make([]any, len(e.List))
		for i, item := range e.List {
			if items[i] = literal(item); items[i] == nil {
				return nil
			}
		}
		return items
	}
	return nil
}
