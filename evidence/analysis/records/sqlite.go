package records

import (
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	_ "modernc.org/sqlite" // the driver

	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/internal/aside"
)

// sidecars are the files that SQLite keeps beside a database.
var sidecars = []string{"-wal", "-journal", "-shm"}

// parseSQLite queries a copy of the database and its log, since reading them in place would change sealed files.
func (f *format) parseSQLite(attempt store, name string, out sink) error {
	folder, err := aside.New(os.TempDir())
	if err != nil {
		return err
	}
	defer folder.Remove()
	if err := os.Mkdir(folder.Path(), 0o700); err != nil {
		return err
	}
	path, size := filepath.Join(folder.Path(), "log"), int64(0)
	for _, suffix := range []string{"", "-wal", "-journal"} {
		if suffix != "" && !has(attempt, name+suffix) {
			continue
		}
		n, err := copyOut(attempt, name+suffix, path+suffix)
		if size += n; err != nil {
			return err
		}
	}
	if size == 0 {
		return nil
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=trusted_schema(0)&_pragma=query_only(1)"}).String())
	if err != nil {
		return err
	}
	defer db.Close()
	rows, err := db.Query("SELECT * FROM (" + strings.TrimRight(f.Query, "; \n") + "\n)")
	if err != nil {
		return unreadable{err}
	}
	defer rows.Close()
	return readRows(rows, size, out)
}

func has(attempt store, name string) bool {
	_, err := attempt.Path(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func copyOut(attempt store, name, to string) (int64, error) {
	in, err := attempt.Open(name)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(out, in)
	return n, errors.Join(err, out.Close())
}

// readRows stops at as many rows as the database has bytes, which only a view without end can give.
func readRows(rows *sql.Rows, most int64, out sink) error {
	columns, err := rows.Columns()
	if err != nil {
		return unreadable{err}
	}
	values := make([]any, len(columns))
	for i := range values {
		values[i] = new(any)
	}
	for number := 1; rows.Next(); number++ {
		if int64(number) > most {
			return unreadable{errors.New("the query gives more rows than the database has bytes")}
		}
		if err := rows.Scan(values...); err != nil {
			return unreadable{err}
		}
		fields := formula.Object{}
		for i, column := range columns {
			fields[column] = plain(*values[i].(*any))
		}
		if err := out.record(number, fields); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return unreadable{err}
	}
	return nil
}

// plain returns a column's value as JSON could hold it.
func plain(v any) any {
	switch v := v.(type) {
	case int64:
		return int(v)
	case float64:
		if math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case []byte:
		if utf8.Valid(v) {
			return string(v)
		}
		return base64.StdEncoding.EncodeToString(v)
	}
	return v
}
