package yamlfile

import (
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"
)

// Limits on a document once its aliases are expanded.
const (
	maxDepth   = 64
	maxWeight  = 8 << 20 // bytes of text, plus nodeWeight for each value
	nodeWeight = 16
)

// Node is a parsed value that has not yet been given a type.
type Node struct {
	Pos    Pos
	kind   yaml.Kind
	tag    string
	text   string
	keys   []*Node // of a mapping
	values []*Node // of a mapping or a list
	weight int
	height int

	misspelt bool // Known took an unknown key out, which may be the one that is missing
}

// Get returns the value under a key of a mapping, or nil.
func (n *Node) Get(key string) *Node {
	if i := slices.IndexFunc(n.keys, func(k *Node) bool { return k.text == key }); i >= 0 {
		return n.values[i]
	}
	return nil
}

// Overlay returns top laid over base: mappings merge key by key, and any other value replaces the one below it.
func Overlay(base, top *Node) *Node {
	if base.kind != yaml.MappingNode || top.kind != yaml.MappingNode {
		return top
	}
	merged := &Node{Pos: top.Pos, kind: yaml.MappingNode, keys: slices.Clone(base.keys), values: slices.Clone(base.values)}
	index := map[string]int{}
	for i, key := range base.keys {
		index[key.text] = i
	}
	for i, key := range top.keys {
		if at, ok := index[key.text]; ok {
			merged.keys[at], merged.values[at] = key, Overlay(base.values[at], top.values[i])
		} else {
			merged.keys, merged.values = append(merged.keys, key), append(merged.values, top.values[i])
		}
	}
	return merged
}

// blank reports whether nothing at all was written, as after `open:`.
func (n *Node) blank() bool { return n.null() && n.text == "" }

func (n *Node) null() bool { return n.kind == yaml.ScalarNode && n.tag == "!!null" }

func (n *Node) describe() string {
	switch {
	case n.kind == yaml.MappingNode:
		return "keys and values"
	case n.kind == yaml.SequenceNode:
		return "a list"
	case n.blank():
		return "nothing"
	}
	return "text"
}

// converter turns the parser's nodes into Nodes. An alias shares its anchor's Node, so the work is linear in the file.
type converter struct {
	file    string
	anchors map[*yaml.Node]*Node
	errs    Errors
	fatal   bool
}

// cutNumber matches a comment such as the end of `prompt: Fix issue #12`, which its writer meant as text.
var cutNumber = regexp.MustCompile(`^#\d`)

func (c *converter) convert(y *yaml.Node, depth int) *Node {
	n := &Node{Pos: Pos{c.file, y.Line}, kind: y.Kind, tag: y.ShortTag(), text: y.Value, weight: nodeWeight + len(y.Value)}
	if y.Kind == yaml.AliasNode {
		if target := c.anchors[y.Alias]; target != nil {
			return target
		}
		return c.stop(n, "the alias *"+y.Value+" is inside its own anchor")
	}
	if y.Style&yaml.TaggedStyle != 0 && !slices.Contains(coreTags, y.Tag) || y.Tag == "!" {
		c.errs.Addf(n.Pos, "YAML reads %s as a tag; quote text that starts with \"!\"", y.Tag)
	}
	if y.Kind == yaml.ScalarNode && y.Style == 0 && n.tag == "!!str" && cutNumber.MatchString(y.LineComment) {
		c.errs.Addf(n.Pos, "YAML reads %q as a comment; quote the text, or put a space after the #", y.LineComment)
	}
	for _, item := range y.Content {
		if c.fatal {
			return n
		}
		child := c.convert(item, depth+1)
		n.values = append(n.values, child)
		n.weight, n.height = n.weight+child.weight, max(n.height, child.height+1)
		if n.weight > maxWeight {
			return c.stop(n, "with its aliases expanded, the file is larger than the limit of 8 MiB")
		}
	}
	if depth+n.height > maxDepth {
		return c.stop(n, "values are nested deeper than the limit of 64")
	}
	if y.Kind == yaml.MappingNode {
		c.pair(n)
	}
	if y.Anchor != "" {
		c.anchors[y] = n
	}
	return n
}

var coreTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}

func (c *converter) stop(n *Node, message string) *Node {
	if !c.fatal {
		c.errs.Addf(n.Pos, "%s", message)
	}
	c.fatal = true
	return n
}

// pair splits a mapping's children into keys and values. Merged keys take the place of their `<<`, unless written too.
func (c *converter) pair(n *Node) {
	children := n.values
	n.values = nil
	written := map[string]*Node{}
	for i := 0; i < len(children); i += 2 {
		switch key := children[i]; {
		case key.kind != yaml.ScalarNode:
			c.errs.Addf(key.Pos, "a key must be text, not %s (quote text that starts with { or [)", key.describe())
		case written[key.text] != nil:
			c.errs.Addf(key.Pos, "duplicate key %q (first on line %d)", key.text, written[key.text].Pos.Line)
		default:
			written[key.text] = key
		}
	}
	for i := 0; i < len(children); i += 2 {
		if key := children[i]; key.tag == "!!merge" {
			c.merge(n, children[i+1], written)
		} else if written[key.text] == key {
			n.keys, n.values = append(n.keys, key), append(n.values, children[i+1])
		}
	}
}

func (c *converter) merge(n, from *Node, written map[string]*Node) {
	switch from.kind {
	case yaml.SequenceNode:
		for _, item := range from.values {
			c.merge(n, item, written)
		}
	case yaml.MappingNode:
		for i, key := range from.keys {
			if written[key.text] == nil {
				written[key.text] = key
				n.keys, n.values = append(n.keys, key), append(n.values, from.values[i])
			}
		}
	default:
		c.errs.Addf(from.Pos, "<< merges keys and values, not %s", from.describe())
	}
}
