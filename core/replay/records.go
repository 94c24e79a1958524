package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	kind           = "synthetic-full-entrypoint-replay"
	maxRecordsSize = 256 * files.MiB

	statusSuccess = "success"
	statusError   = "error"
)

// Results is a records file as it is stored. Apache Magpie's lack the fields that are marked as ours.
type Results struct {
	Schema     int     `json:"schema"`
	Kind       string  `json:"kind"`
	Model      string  `json:"model_requested"`
	CLIVersion string  `json:"cli_version"`
	Commit     *string `json:"source_commit"`
	CorpusFile string  `json:"corpus_file"`
	CorpusHash string  `json:"corpus_sha256"`
	Correction struct {
		Reason             string `json:"reason"`
		OriginalCorpusHash string `json:"original_corpus_sha256,omitzero"`
	} `json:"metadata_correction,omitzero"`

	// Ours: what a run needs to be resumed, even before a skill has a record.
	Repetitions int               `json:"repetitions"`
	Planned     int               `json:"calls_planned"`
	Sources     map[string]string `json:"sources"`

	Records []record `json:"records"`
}

// A record is one call.
type record struct {
	Case       string            `json:"case"`
	Mode       string            `json:"mode"`
	Skill      string            `json:"skill"`
	Workload   string            `json:"workload"`
	Repetition int               `json:"repetition"`
	StartedAt  string            `json:"started_at"`
	PromptHash string            `json:"prompt_sha256"`
	Sources    map[string]string `json:"sources"`
	Status     string            `json:"status"`
	Error      string            `json:"error,omitzero"`

	SkillTokens *int   `json:"skill_tokens,omitzero"` // ours
	CLIVersion  string `json:"cli_version,omitzero"`  // ours: set if the CLI was updated before a resume

	Usage             *usage          `json:"usage,omitzero"`
	ModelUsage        json.RawMessage `json:"model_usage,omitzero"`
	ConversationUsage json.RawMessage `json:"conversation_usage,omitzero"`
	DurationMS        float64         `json:"duration_ms"`
	Turns             *int            `json:"turns,omitzero"`
	Response          *string         `json:"response,omitzero"`
}

// usage is the tokens of one call, summed over the models that served it.
type usage struct {
	Input         int  `json:"inputTokens"`
	CacheRead     int  `json:"cacheReadInputTokens"`
	CacheCreation int  `json:"cacheCreationInputTokens"`
	Output        int  `json:"outputTokens"`
	Total         *int `json:"totalTokens"` // a pointer, so that a missing total is not read as zero
}

func (r record) completed() bool { return r.Status == statusSuccess }

// Open reads a records file that tokenstamp or Apache Magpie wrote.
func Open(path string) (*Results, error) {
	results := &Results{}
	_, err := readJSON(path, maxRecordsSize, results)
	if err == nil {
		err = results.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("records %s: %w", path, err)
	}
	return results, nil
}

func (results *Results) validate() error {
	if results.Records == nil {
		return errors.New(`it has no "records" array, so it is not a records file`)
	}
	for i, r := range results.Records {
		if key := firstBlank(field{"case", r.Case}, field{"skill", r.Skill}, field{"status", r.Status}); key != "" {
			return fmt.Errorf("record %d has no %q", i+1, key)
		}
		if r.completed() && (r.Usage == nil || r.Usage.Total == nil || *r.Usage.Total < 0) {
			return fmt.Errorf("record %d is a success, but its usage.totalTokens is missing or negative", i+1)
		}
	}
	return nil
}

// Failed counts the calls that were made and did not complete.
func (results *Results) Failed() int { return len(results.failures()) }

func (results *Results) failures() []record {
	return slices.DeleteFunc(slices.Clone(results.Records), record.completed)
}

// save writes the file. Unless it is new, it is replaced in one step, so that it is whole whenever the run ends.
func (results *Results) save(path string, isNew bool) error {
	var out bytes.Buffer
	if err := rawjson.Write(&out, results); err != nil {
		return err
	}
	if isNew {
		return files.Create(path, out.Bytes())
	}
	return files.Replace(path, out.Bytes(), 0o666)
}

// schema is the version of both the corpus and the records format.
const schema = 1

// readJSON decodes a corpus or a records file, and returns its bytes as they were saved.
func readJSON(path string, limit int64, into any) ([]byte, error) {
	saved, err := files.Read(path, limit)
	if err != nil {
		return nil, files.Cause(err)
	}
	text, err := files.DecodeStrictly(saved)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty")
	}
	// A later format may not decode, and its version is then the cause to name.
	var version struct{ Schema int }
	if json.Unmarshal(text, &version) == nil && version.Schema > schema {
		return nil, fmt.Errorf("schema %d is newer than this tokenstamp, which reads schema %d; upgrade it", version.Schema, schema)
	}
	return saved, explain(text, json.Unmarshal(text, into))
}

// explain puts a decoding error in the file's terms instead of Go's.
func explain(text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON on line %d: %w", rawjson.ErrorLine(text, syntax.Offset), syntax)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	if mismatch.Field == "" {
		return fmt.Errorf("found a JSON %s where an object is needed", mismatch.Value)
	}
	return fmt.Errorf("line %d: %s must be %s; found %s", rawjson.ErrorLine(text, mismatch.Offset), mismatch.Field, jsonName(mismatch.Type), mismatch.Value)
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

func hash(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
