package saved

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/study"
)

const journalExtension = ".journal"

// A Journal is a folder in which each run appends to a new file of its own. So runs need no locks, even on
// a network's file system, and nothing that was written is ever changed.
type Journal struct {
	folder string
	header journalHeader

	mu     sync.Mutex
	file   *os.File
	synced time.Time
}

// A journalHeader is the first line of each file.
type journalHeader struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Study   string   `json:"study"`
	Seed    uint64   `json:"seed,string"`
	Axes    []string `json:"axes"`
}

func (h journalHeader) String() string {
	return fmt.Sprintf("the Study %q, the seed %d and the axes %q", h.Study, h.Seed, h.Axes)
}

type journalRecord struct {
	Point  map[string]number `json:"point"`
	Trial  int               `json:"trial"`
	Values map[string]number `json:"values"`
}

// NewJournal returns the journal in a folder. It does not read or create the folder yet.
func NewJournal(folder string, plan study.Plan, axes []string) *Journal {
	header := journalHeader{Format: journal.Kind, Version: journal.Version, Study: plan.Shard.Study, Seed: plan.Seed}
	header.Axes = append([]string{}, axes...)
	slices.Sort(header.Axes)
	return &Journal{folder: folder, header: header}
}

// Read visits the records of all the folder's files, and fails if one is of another sweep.
func (j *Journal) Read(ctx context.Context, visit func(study.Record)) error {
	entries, err := os.ReadDir(j.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return journalError(err)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == journalExtension {
			if err := j.readFile(ctx, filepath.Join(j.folder, entry.Name()), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// readFile visits the records of one file. It skips a damaged line, so that the line's trial runs again, and
// it skips the whole file if the header is damaged.
func (j *Journal) readFile(ctx context.Context, path string, visit func(study.Record)) error {
	file, err := os.Open(path)
	if err != nil {
		return journalError(err)
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for isFirst := true; ctx.Err() == nil; isFirst = false {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return nil
		} else if err != nil {
			return journalError(err)
		}
		_, object, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
		isSound := bytes.Equal(line, journalLine(object))
		var record journalRecord
		if isFirst && !isSound {
			return nil
		} else if isFirst {
			if err := j.header.accept(path, object); err != nil {
				return err
			}
		} else if isSound && json.Unmarshal(object, &record) == nil {
			visit(study.Record{
				Point: convert[float64](record.Point), Trial: record.Trial, Values: convert[float64](record.Values),
			})
		}
	}
	return ctx.Err()
}

func (h journalHeader) accept(path string, object []byte) error {
	var found journalHeader
	err := json.Unmarshal(object, &found)
	switch {
	case found.Format == h.Format && found.Version > h.Version:
		return fmt.Errorf("%w: the journal %s has version %d, and this release reads up to version %d; upgrade minnorm",
			errs.ErrEncoding, path, found.Version, h.Version)
	case err != nil || found.Format != h.Format || found.Version < 1:
		return fmt.Errorf("%w: %s is not the journal of a sweep; give this sweep its own folder",
			errs.ErrEncoding, path)
	case found.String() != h.String():
		return fmt.Errorf("%w: the journal %s has %v, and this sweep has %v; give it another Journal folder",
			errs.ErrArgument, path, found, h)
	}
	return nil
}

// Begin creates this run's file.
func (j *Journal) Begin() error {
	err := os.MkdirAll(j.folder, 0o777)
	if err == nil {
		name := time.Now().UTC().Format("20060102-150405-") + rand.Text()[:12] + journalExtension
		j.file, err = os.OpenFile(filepath.Join(j.folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
		return journalError(err)
	}
	header, _ := json.Marshal(j.header) // it has only strings and integers
	if err := j.append(header); err != nil {
		j.file.Close()
		return err
	}
	return nil
}

// Keep appends a record.
func (j *Journal) Keep(r study.Record) error {
	for name := range r.Values {
		if err := checkName(name); err != nil {
			return err
		}
	}
	record := journalRecord{Point: convert[number](r.Point), Trial: r.Trial, Values: convert[number](r.Values)}
	object, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return j.append(object)
}

// append writes a line without buffering, so that the line survives if the process is killed. Syncing to disk
// also guards against a power failure, but takes longer than a short trial, so append syncs at most once a
// second.
func (j *Journal) append(object []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, err := j.file.Write(journalLine(object))
	if err == nil && time.Since(j.synced) > time.Second {
		err, j.synced = j.file.Sync(), time.Now()
	}
	return journalError(err)
}

// End closes this run's file.
func (j *Journal) End() error { return journalError(cmp.Or(j.file.Sync(), j.file.Close())) }

func journalLine(object []byte) []byte {
	return fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(object), object)
}

func journalError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("minnorm: the Journal folder cannot be used: %w", err)
}
