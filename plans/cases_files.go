package plans

// This file gives a cell the files that its cases bring, and keeps a case from naming any other file of the host.

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
)

const workFolder = "~/work"

var (
	dataURL     = regexp.MustCompile(`^data:(?:[\w.+-]+/[\w.+-]+)?(?:;[\w-]+=[^;,\s]*)*(;base64)?,`)
	remoteURL   = regexp.MustCompile(`^(?:https?|s3|gs|file)://\S+$`)
	outsidePath = regexp.MustCompile(`^(?:~|\.\.)?/\S*$`)
	likelyPath  = regexp.MustCompile(`^[\w./-]*(?:/[\w.-]+|\w\.[A-Za-z]\w{0,4})$`)
)

// sampleFile reads one entry of a case's `files`, as Inspect does: a data URL, else a path that exists, else the content.
func (p *Plan) sampleFile(set *caseSet, e yamlfile.Entry[string]) (yamlfile.Entry[File], error) {
	const asContent = `if that text is the content, write it as "data:,TEXT"`
	file := yamlfile.Entry[File]{Pos: e.Pos, Value: File{Text: &e.Value}}
	var err error
	if file.Key, err = samplePath(e.Key); err != nil {
		return file, err
	}
	from := filepath.Join(set.folder(), e.Value)
	switch {
	case dataURL.MatchString(e.Value):
		content, err := decodeDataURL(e.Value)
		file.Value.Text = &content
		return file, err
	case e.Value == "" || strings.Contains(e.Value, "\n"):
	case remoteURL.MatchString(e.Value):
		return file, fmt.Errorf("Termarium does not download %s; put it beside the cases or, %s", e.Value, asContent) //nolint:staticcheck // a name
	case outsidePath.MatchString(e.Value) || strings.HasPrefix(filepath.Clean(e.Value), "../"):
		return file, fmt.Errorf("%s lies outside the folder of the cases; move it there or, %s", e.Value, asContent)
	case filepath.IsAbs(e.Value): // such as a comment in C
	case p.exists(from):
		file.Value = File{From: from}
	case likelyPath.MatchString(e.Value):
		set.notef(e.Pos, "no file %s lies beside the cases, so that text itself is the content of %s.", e.Value, e.Key)
	}
	return file, nil
}

// samplePath returns the guest path for a path in a case's `files`, which may start with the name of one of Inspect's sandboxes.
func samplePath(written string) (string, error) {
	name := strings.TrimPrefix(written, "default:")
	switch {
	case name == "":
		return "", errors.New("its path is empty")
	case strings.Contains(name, ":"):
		return "", errors.New("the part before the colon names another sandbox, and a run has only one machine")
	case GuestPath(name).Validate() == nil:
		return name, nil
	case !filepath.IsLocal(name):
		return "", fmt.Errorf("a relative path must stay in %s; start any other with ~/ or /", workFolder)
	}
	return path.Join(workFolder, name), nil
}

func decodeDataURL(text string) (string, error) {
	match := dataURL.FindStringSubmatch(text)
	content, err := url.PathUnescape(text[len(match[0]):])
	if isBase64 := match[1] != ""; err == nil && isBase64 {
		var data []byte
		data, err = base64.StdEncoding.DecodeString(content)
		content = string(data)
	}
	if err != nil {
		return "", fmt.Errorf("its data URL cannot be read: %w", err)
	}
	return content, nil
}

// exists reports whether there is something for a `from` to name. A campaign's copy of the plan goes by its lock, and so
// gets the answer that the plan got when it was locked.
func (p *Plan) exists(from string) bool {
	if p.storedLock != nil {
		_, err := p.Tree(from)
		return err == nil
	}
	_, err := os.Lstat(p.hostPath(from))
	return err == nil
}

// folder returns the folder that a set's cases may take files from, relative to the plan.
func (s *caseSet) folder() string {
	if s.isFolder {
		return s.from.Value
	}
	return filepath.Dir(s.from.Value)
}

// addCaseFiles adds the files that the cell's cases bring. Each is laid on top of the plan's folders that hold it, and
// before the plan's other files, so that a file which the plan names itself is always the one that the subject gets.
func (s *Spec) addCaseFiles() {
	var before map[int]yamlfile.Map[File] // by the index of one of the plan's files
	for _, level := range s.Cell.levels {
		for _, file := range level.files {
			if before == nil {
				before = map[int]yamlfile.Map[File]{}
			}
			place := 0
			for i, e := range s.Files {
				if e.Value.From != "" && holds(e.Key, file.Key) {
					place = i + 1
				}
			}
			before[place] = append(before[place], file)
			if file.Value.From != "" {
				s.confined[file.Value.From] = level.cases.folder()
			}
		}
	}
	for i := len(s.Files); i >= 0; i-- {
		s.Files = slices.Insert(s.Files, i, before[i]...)
	}
}

// holds reports whether one guest path is a folder in which the other is laid.
func holds(folder, name string) bool {
	folder = path.Clean(folder)
	return strings.HasPrefix(name, folder+"/") || folder == workFolder && name == workFolder
}

// checkConfined refuses a `from` that a case had a part in, if it leads out of the folder that the case may use.
func (p *Plan) checkConfined(spec *Spec, from string) error {
	folder, ok := spec.confined[from]
	if !ok || from == "" || p.storedLock != nil {
		return nil
	}
	root, rootErr := realPath(p.hostPath(folder))
	target, targetErr := realPath(p.hostPath(from))
	if rootErr != nil || targetErr != nil {
		return nil //nolint:nilerr // noteTree reports what cannot be read
	}
	if rel, err := filepath.Rel(root, target); err != nil || !filepath.IsLocal(rel) {
		return fmt.Errorf("%s leads to %s, and a case may name only files in %s", from, target, root)
	}
	return nil
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}
