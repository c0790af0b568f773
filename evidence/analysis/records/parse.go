package records

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"termarium/evidence/analysis/internal/formula"
)

const maxRecord = 32 << 20

var errTooLong = errors.New("longer than the limit of 32 MiB")

// sink takes what a parser finds in one file.
type sink interface {
	record(number int, fields formula.Object) error
	unknown(number int, why error)
	torn()
}

// lines calls visit with each line that is not blank, and says whether it had a line end.
func lines(r io.Reader, out sink, visit func(number int, line []byte, whole bool) error) error {
	in := bufio.NewReaderSize(r, 64<<10)
	var line []byte
	for number, size := 1, 0; ; {
		part, err := in.ReadSlice('\n')
		if size += len(part); size <= maxRecord {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if text := bytes.TrimRight(bytes.TrimPrefix(line, []byte("\ufeff")), "\r\n"); size > maxRecord {
			out.unknown(number, errTooLong)
		} else if len(bytes.TrimSpace(text)) > 0 {
			if err := visit(number, text, err == nil); err != nil {
				return err
			}
		}
		if err != nil {
			return nil //nolint:nilerr // the end of the file
		}
		number, size, line = number+1, 0, line[:0]
	}
}

func parseJSONLines(r io.Reader, out sink) error {
	return lines(r, out, func(number int, line []byte, whole bool) error {
		fields, err := formula.DecodeObject(line)
		switch {
		case err == nil:
			return out.record(number, fields)
		case whole:
			out.unknown(number, err)
		default:
			out.torn()
		}
		return nil
	})
}

func (f *format) parseText(r io.Reader, out sink) error {
	var fields formula.Object
	var start int
	var rest strings.Builder
	flush := func() error {
		if fields == nil {
			return nil
		}
		if rest.Len() > 0 {
			fields["continued"] = rest.String()[1:]
		}
		return out.record(start, fields)
	}
	err := lines(r, out, func(number int, line []byte, whole bool) error {
		match := f.line.FindSubmatch(line)
		if !whole {
			out.torn() // even if it matches: its end may be missing
		}
		switch {
		case match != nil:
			err := flush()
			start, fields = number, formula.Object{"line": string(line)}
			rest.Reset()
			for i, name := range f.line.SubexpNames() {
				if name != "" && match[i] != nil {
					fields[name] = string(match[i])
				}
			}
			return err
		case f.Multiline && fields != nil && rest.Len()+len(line) < maxRecord:
			rest.WriteByte('\n')
			rest.Write(line)
		case whole:
			out.unknown(number, errors.New("the line does not match the pattern"))
		}
		return nil
	})
	return errors.Join(err, flush())
}

// meter stops a decoder that has read too much since it was last reset.
type meter struct {
	io.Reader
	used int
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.used > maxRecord {
		return 0, errTooLong
	}
	n, err = m.Reader.Read(p)
	m.used += n
	return n, err
}

// parseJSON reads a list one element at a time. Past a fault nothing can be trusted, so the file ends there.
func (f *format) parseJSON(r io.Reader, out sink) error {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(256)
	if start = bytes.TrimSpace(start); len(start) == 0 {
		return nil
	}
	in := &meter{Reader: buffered}
	dec, isList := json.NewDecoder(in), f.List != "" || start[0] == '['
	var fault error
	if isList {
		fault = enterList(dec, f.List)
	}
	number := 1
	for ; fault == nil && dec.More(); number++ {
		var raw json.RawMessage
		if in.used, fault = 0, dec.Decode(&raw); fault != nil {
			break
		}
		if fields, err := formula.DecodeObject(raw); err != nil {
			out.unknown(number, err)
		} else if err := out.record(number, fields); err != nil {
			return err
		}
	}
	if fault == nil && isList {
		_, fault = dec.Token()
	}
	syntax, _ := errors.AsType[*json.SyntaxError](fault)
	if errors.Is(fault, io.EOF) || errors.Is(fault, io.ErrUnexpectedEOF) || syntax != nil && strings.HasPrefix(syntax.Error(), "unexpected end") {
		out.torn()
	} else if fault != nil {
		return unreadable{fault}
	}
	return nil
}

// enterList reads up to the first element of the list under a top-level key, or of the top-level list.
func enterList(dec *json.Decoder, key string) error {
	token, err := dec.Token()
	if key != "" {
		for token != key && err == nil {
			if token, err = dec.Token(); token == json.Delim('}') || token == json.Delim(']') {
				return errors.New("it has no key " + key)
			} else if token != key && err == nil {
				err = dec.Decode(new(json.RawMessage))
			}
		}
		if err == nil {
			token, err = dec.Token()
		}
	}
	if err == nil && token != json.Delim('[') {
		return errors.New("expected a list of records")
	}
	return err
}

// unreadable is the error for a file whose rest cannot be read. It is reported, and the other files are still read.
type unreadable struct{ error }
