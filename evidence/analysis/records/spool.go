package records

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"termarium/evidence/analysis/internal/formula"
)

// spool puts records in order of time in a temporary database, so that memory does not grow with the logs.
type spool struct {
	db     *sql.DB
	tx     *sql.Tx
	insert *sql.Stmt
}

func newSpool() (s *spool, err error) {
	s = &spool{}
	if s.db, err = sql.Open("sqlite", ""); err != nil { // a file without a name, gone however the process ends
		return nil, err
	}
	if s.tx, err = s.db.Begin(); err == nil {
		_, err = s.tx.Exec("CREATE TABLE records (time, source, number, identity, file, fields)")
	}
	if err == nil {
		s.insert, err = s.tx.Prepare("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)")
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *spool) close() error {
	if s.tx != nil {
		_ = s.tx.Rollback() // nothing is to be kept
	}
	return s.db.Close()
}

// add spools a record. Of those that may be copies, drain passes on one for each time, source, number and content.
func (s *spool) add(r Record, mayBeCopy bool) error {
	var at, identity int64
	if !r.Time.IsZero() {
		at = r.Time.UnixNano()
	}
	text := r.Text()
	if mayBeCopy {
		sum := sha256.Sum256([]byte(text))
		identity = int64(binary.BigEndian.Uint64(sum[:]) | 1)
	}
	if _, err := s.insert.Exec(at, r.Source, r.Number, identity, r.File, text); err != nil {
		return fmt.Errorf("sorting records in the temporary folder: %w", err)
	}
	return nil
}

// drain yields the records without a time, and then the others in order.
func (s *spool) drain(visit func(r Record, text string) error) error {
	rows, err := s.tx.Query("SELECT * FROM records ORDER BY time, source, number, identity, file")
	if err != nil {
		return fmt.Errorf("sorting records in the temporary folder: %w", err)
	}
	defer rows.Close()
	type key struct {
		at, identity int64
		source       string
		number       int
	}
	var last key
	for rows.Next() {
		var k key
		var file, text string
		if err := rows.Scan(&k.at, &k.source, &k.number, &k.identity, &file, &text); err != nil {
			return err
		}
		if k == last && k.identity != 0 {
			continue
		}
		last = k
		r := Record{Source: k.source, File: file, Number: k.number}
		if k.at != 0 {
			r.Time = time.Unix(0, k.at).UTC()
		}
		if r.Fields, err = formula.DecodeObject([]byte(text)); err != nil {
			return fmt.Errorf("%s: %w", r.Place(), err)
		}
		if err := visit(r, text); err != nil {
			return err
		}
	}
	return rows.Err()
}
