package infer

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"termarium/runner/internal/model/wire"
)

// argument is one that a kind of tool must take.
type argument struct {
	name     *regexp.Regexp
	template string
}

// toolKind knows one of a client's own tools by its name and its arguments.
type toolKind struct {
	name      *regexp.Regexp
	arguments []argument
}

var (
	commandField = regexp.MustCompile(`^(command|cmd|script)$`)
	pathArgument = argument{regexp.MustCompile(`(?i)^((file|absolute|target)_?)?(path|file|filename)$`), "{{quote .Path}}"}
	shellName    = regexp.MustCompile(`(?i)bash|shell|exec|terminal|command`)

	shellTool = toolKind{shellName, []argument{{commandField, "{{quote .Command}}"}}}
	catTool   = toolKind{shellName, []argument{{commandField, `{{print "cat " (shell .Path) | quote}}`}}}
	readTool  = toolKind{regexp.MustCompile(`(?i)^(read|view)(_?file)?$`), []argument{pathArgument}}
	editTool  = toolKind{regexp.MustCompile(`(?i)edit|replace`), []argument{
		pathArgument,
		{regexp.MustCompile(`(?i)^(old_?(str|string|text)?|before|search)$`), "{{quote .Old}}"},
		{regexp.MustCompile(`(?i)^(new_?(str|string|text)?|after|replace)$`), "{{quote .New}}"},
	}}

	mentionsReading = regexp.MustCompile(`(?i)\bread`)
)

func (s *Section) addTools(bench Bench, tools []wire.Tool) {
	if name, ok := mcpName(bench, tools); ok {
		s.add("  mcp: %s", Quote(name))
	} else {
		s.gap(1, "model.mcp", "the model was not offered the server's tool. Declare .UserServers in `config`; a client that hides tools also needs `search`")
	}
	shell, arguments, hasShell := shellTool.find(tools)
	if hasShell {
		s.add("  shell: {tool: %s, arguments: %s}", Quote(shell.FullName()), arguments)
	} else {
		s.gap(1, "model.shell", "no tool was offered that plainly runs a command")
	}
	read, arguments, hasRead := readTool.find(tools)
	if !hasRead {
		read, arguments, hasRead = catTool.find(tools)
	}
	if hasRead {
		s.add("  read: {tool: %s, arguments: %s}", Quote(read.FullName()), arguments)
	} else {
		s.gap(1, "model.read", "no tool was offered that plainly reads a file")
	}
	if edit, arguments, ok := editTool.find(tools); ok {
		readFirst := hasRead && mentionsReading.MatchString(edit.Description)
		s.add("  edit: {tool: %s, read_first: %t, arguments: %s}", Quote(edit.FullName()), readFirst, arguments)
	} else {
		s.gap(1, "model.edit", "no tool was offered that takes a path, an old text and a new one")
	}
}

// mcpName returns the template that gives the name under which the bench's tool was offered.
func mcpName(bench Bench, tools []wire.Tool) (string, bool) {
	for _, tool := range tools {
		if name := tool.FullName(); lastWords(name, bench.Tool) >= 0 {
			return strings.NewReplacer(bench.Server, "{{.Server}}", bench.Tool, "{{.Tool}}", "{", `{{"{"}}`).Replace(name), true
		}
	}
	return "", false
}

// find returns the first tool of this kind, and its arguments as a quoted template.
func (k toolKind) find(tools []wire.Tool) (tool wire.Tool, arguments string, ok bool) {
	for _, tool := range tools {
		if values := k.fill(parseSchema(tool.Schema)); values != nil && k.name.MatchString(tool.Name) {
			var pairs []string
			for _, field := range slices.Sorted(maps.Keys(values)) {
				pairs = append(pairs, fmt.Sprintf("%s: %s", inTemplate(field), values[field]))
			}
			return tool, Quote("{" + strings.Join(pairs, ", ") + " }"), true
		}
	}
	return wire.Tool{}, "", false
}

// fill gives a value to each argument of the kind, and to any other that is required. It is nil if the tool lacks one.
func (k toolKind) fill(s schema) map[string]string {
	values := map[string]string{}
	for _, field := range s.Required {
		values[field] = inTemplate(s.Properties[field].example())
	}
	for _, a := range k.arguments {
		field := s.textField(a.name)
		if field == "" {
			return nil
		}
		values[field] = a.template
	}
	return values
}

// inTemplate writes a value as JSON in which a template finds no action.
func inTemplate(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return strings.ReplaceAll(string(text), "{{", `{{"{{"}}`)
}
