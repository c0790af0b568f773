// Package records reads what an attempt logged (the client's own logs, system telemetry and MCP traffic) as one stream of
// timed records on the host's clock.
package records

import (
	"fmt"
	"time"

	"termarium/evidence/analysis/internal/formula"
)

// Record is one entry of a log.
type Record struct {
	Time   time.Time      `json:"time,omitzero"` // on the host's clock; zero if the log gives none
	Source string         `json:"source"`
	File   string         `json:"file"`
	Number int            `json:"number"` // its line, row or place in the file, from 1
	Fields map[string]any `json:"fields"`
}

// Text returns the fields as JSON, with their keys sorted.
func (r Record) Text() string { return formula.Text(r.Fields) }

// Place says where the record is.
func (r Record) Place() string { return fmt.Sprintf("%s:%d", r.File, r.Number) }
