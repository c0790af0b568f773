// Package yamlfile reads the YAML that people write (plans, profiles, rules) into typed structs. It is strict, reports
// every fault at once with its file and line, and keeps text as it was written: `no` and `1.10` stay strings.
//
// A field's `yaml` tag holds its key and any of these options:
//
//	required  the key must be present
//	short     a value that is not a mapping stands for a mapping with this one key
//	bare      the key may be written alone, as a word
//	inline    the field's own keys belong to the enclosing mapping
//
// An `enum` tag lists the allowed strings, and a `doc` tag describes the key in the JSON Schema. A list of one may be
// written as its element. A type may implement encoding.TextUnmarshaler; SetDefaults(), called before it is filled; and
// Validate() error, called after. One that embeds Either or Map and has SetFrom(At[string]) may also be written as
// {from: PATH}.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"sort"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

const maxBytes = 1 << 20

// Read returns the bytes of a YAML file, and refuses one past the size limit.
func Read(path string) ([]byte, error) {
	data, err := readSome(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, Pos{File: path}.Errorf("%v", err)
	}
	if len(data) > maxBytes {
		return nil, Pos{File: path}.Errorf("the file is larger than the limit of 1 MiB")
	}
	return data, nil
}

func readSome(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxBytes+1))
}

// Parse returns the one document in data, with aliases and merge keys resolved. The name is used in errors. Where the
// faults leave the rest readable, as a duplicate key does, it returns both a node and an error.
func Parse(name string, data []byte) (*Node, error) {
	text, err := toUTF8(data)
	if err != nil {
		return nil, Pos{File: name}.Errorf("%v", err)
	}
	docs, err := documents(text)
	switch {
	case err != nil:
		return nil, syntaxError(name, text, err)
	case len(docs) == 0:
		return nil, Pos{name, 1}.Errorf("the file is empty")
	case len(docs) > 1:
		return nil, Pos{name, docs[1].Line}.Errorf("a second YAML document starts here; the file must hold one")
	}
	c := converter{file: name, anchors: map[*yaml.Node]*Node{}}
	node := c.convert(docs[0], 0)
	if c.fatal {
		return nil, c.errs.Err()
	}
	return node, c.errs.Err()
}

func toUTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Lines returns the lines of a file that Parse accepts, without their ends.
func Lines(data []byte) []string {
	text, _ := toUTF8(data)
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// Unmarshal parses data and decodes it into v.
func Unmarshal(name string, data []byte, v any) error {
	node, err := Parse(name, data)
	if node == nil {
		return err
	}
	var errs Errors
	errs.Add(node.Pos, err)
	errs.Add(node.Pos, Decode(node, v, nil))
	return errs.Err()
}

// directive matches a version directive, which the parser accepts only for YAML 1.1.
var directive = regexp.MustCompile(`(?m)^%YAML 1\.2\b`)

// documents returns the documents in text that are not empty.
func documents(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(directive.ReplaceAll(text, []byte("%YAML 1.1"))))
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if top := doc.Content[0]; top.Tag != "!!null" {
			docs = append(docs, top)
		}
	}
}

var syntaxPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError places a parser's error. The parser names the start of the enclosing block, or no line at all, so this
// looks for the shortest run of lines that fails in the same way.
func syntaxError(name string, text []byte, cause error) error {
	lines := bytes.SplitAfter(text, []byte("\n"))
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, err := documents(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == cause.Error()
	})
	message := syntaxPrefix.ReplaceAllString(cause.Error(), "")
	return Pos{name, at + 1}.Errorf("%s%s", message, syntaxHint(message, string(lines[max(at-1, 0)]), string(lines[at])))
}

func syntaxHint(message, before, line string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
	switch {
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		return " (save the file as UTF-8 text)"
	case strings.ContainsAny(indent, "\t\u00a0"):
		return " (indent with plain spaces, not tabs or no-break spaces)"
	case strings.Contains(line, ":\u00a0") || strings.Contains(before, ":\u00a0"):
		return " (a no-break space follows a colon, here or on the line before; make it a plain space)"
	case strings.HasPrefix(line, "```"):
		return " (remove the ``` lines of the Markdown fence)"
	case strings.Contains(message, "mapping values are not allowed"):
		return ` (check the indentation, and quote text that holds ": ")`
	case strings.Contains(line, "${{") && strings.Contains(message, "expected ','"):
		return " (inside [ ] or { }, quote text that holds ${{ … }})"
	case strings.Contains(message, "unknown escape"):
		return " (write patterns in single quotes)"
	}
	return ""
}
