package wire

// Nesting follows the braces of JSON that comes in pieces.
type Nesting struct {
	Depth int

	opened   bool
	inString bool
	escaped  bool
}

// Step takes the next byte.
func (n *Nesting) Step(b byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.inString = !n.inString
	case n.inString:
		n.escaped = b == '\\'
	case b == '{':
		n.Depth++
		n.opened = true
	case b == '}':
		n.Depth--
	}
}

func (n *Nesting) feed(text []byte) {
	for _, b := range text {
		n.Step(b)
	}
}

// closed reports whether an object has begun and ended.
func (n *Nesting) closed() bool { return n.opened && n.Depth == 0 }
