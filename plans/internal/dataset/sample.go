package dataset

// This file holds what is particular to the samples of Inspect AI.

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
)

const (
	inputField    = "input"
	targetField   = "target"
	metadataField = "metadata"
	filesField    = "files"

	targetsVariable = "targets"
)

func isOptional(field string) bool {
	return slices.Contains([]string{
		targetField, targetsVariable, metadataField, filesField, "choices", "description", "sandbox", "setup", "checkpoint",
	}, field)
}

// listTargets adds the target as a JSON list, so that one condition serves the cases with one and those with several.
func (c *Case) listTargets() {
	target, ok := c.Vars.Get(targetField)
	if !ok {
		return
	}
	if !c.SeveralTargets {
		list, _ := json.Marshal([]string{target})
		target = string(list)
	}
	c.set(targetsVariable, target)
}

func (c *Case) setFiles(object json.RawMessage) error {
	fields, err := members(object)
	if err != nil {
		return fmt.Errorf(`files gives what to lay at each path, as in {"notes.txt": "Hello"}: %w`, err)
	}
	for _, field := range fields {
		if isNull(field.Value) {
			continue
		}
		if field.Value[0] != '"' {
			return fmt.Errorf("the file %q must be text: a path, its content or a data URL", field.Key)
		}
		c.Files = append(c.Files, yamlfile.Entry[string]{Key: field.Key, Value: textOf(field.Value), Pos: c.Pos})
	}
	return nil
}

// setMessages takes the input from a list of chat messages. A client can be given only what a user could type.
func (c *Case) setMessages(list json.RawMessage) error {
	var messages []struct {
		Role    string
		Content json.RawMessage
	}
	if err := json.Unmarshal(list, &messages); err != nil {
		return errors.New("input must be text, or a list of chat messages with role and content")
	}
	var roles []string
	for _, message := range messages {
		roles = append(roles, message.Role)
	}
	if !slices.Equal(roles, []string{"user"}) {
		return fmt.Errorf("input has messages with the roles %.20q, and a client can be given only one user message; "+
			"put the others in fields of their own, for a file of instructions or a further prompt", roles[:min(len(roles), 10)])
	}
	text, err := contentText(messages[0].Content)
	c.set(inputField, text)
	return err
}

// contentText returns a message's content, which is text or a list of parts.
func contentText(content json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text, nil
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(content, &parts); err != nil {
		return "", errors.New("the content of input's message must be text, or a list of parts with type and text")
	}
	var texts []string
	for _, part := range parts {
		if part.Type != "text" {
			return "", fmt.Errorf("input has a part of type %q, and only text can be typed into a client; lay it with files instead", part.Type)
		}
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, "\n"), nil
}
