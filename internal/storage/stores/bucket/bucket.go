// Package bucket stores objects in S3, or in a server that speaks its protocol
// and honours conditional writes. An object's key is the prefix and our key.
package bucket

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// Store is a store.Store under one prefix of a bucket.
type Store struct {
	bucket string
	prefix string // empty, or ends with a slash
	client func() (*s3.Client, error)
	// moved is the client for the bucket's own region, once S3 has named it.
	moved atomic.Pointer[s3.Client]
	lease time.Duration

	conditionsWork atomic.Bool
	held           sync.Map // of *lock, for Close
}

// New returns the store at s3://bucket/prefix. AWS's settings are read at first use.
func New(location string, getenv func(string) (string, bool)) (*Store, error) {
	var own url.Values
	if before, query, found := strings.Cut(location, "?"); found && (strings.HasPrefix(query, "region=") || strings.HasPrefix(query, "profile=")) {
		own, _ = url.ParseQuery(query) // what cannot be read is missing below
		if location = before; len(own["region"])+len(own["profile"]) != strings.Count(query, "&")+1 {
			return nil, errors.New("an S3 location takes only ?region=…&profile=…")
		}
	}
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	if bucket == "" || strings.ContainsAny(bucket, "@:?") {
		return nil, errors.New("write an S3 location as s3://bucket/prefix; keys and the endpoint come from AWS's usual settings")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		if err := keys.Check(prefix); err != nil {
			return nil, fmt.Errorf("the S3 prefix: %w", err)
		}
		prefix += "/"
	}
	client := sync.OnceValues(func() (*s3.Client, error) { return newClient(own.Get("region"), own.Get("profile"), getenv) })
	return &Store{bucket: bucket, prefix: prefix, client: client, lease: lease}, nil
}

// Close frees the store's locks.
func (s *Store) Close() error {
	var errs []error
	for held := range s.held.Range {
		errs = append(errs, held.(*lock).Unlock(context.Background()))
	}
	return errors.Join(errs...)
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) (store.Object, error) {
	if err := keys.Check(key); err != nil {
		return store.Object{}, err
	}
	data, output, err := s.get(ctx, key)
	if err != nil {
		return store.Object{}, s.fail("read", key, err)
	}
	return store.Object{Data: data, Version: aws.ToString(output.ETag), ContentType: aws.ToString(output.ContentType)}, nil
}

// Put implements store.Writer.
func (s *Store) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if err := keys.CheckPut(key, options); err != nil {
		return "", err
	}
	version, err := s.put(ctx, key, data, options)
	return version, s.fail("write", key, err)
}

// Delete implements store.Writer.
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := keys.Check(key); err != nil {
		return err
	}
	return s.fail("delete", key, s.delete(ctx, key, ""))
}

// List implements store.Store. It leaves out objects whose names are not valid
// keys, such as folder markers, so a page can be short without being the last.
func (s *Store) List(ctx context.Context, query store.Query) (store.Page, error) {
	if err := keys.CheckQuery(query); err != nil {
		return store.Page{}, err
	}
	page, err := s.list(ctx, query)
	return page, s.fail("list", query.Prefix, err)
}

func (s *Store) fail(operation, key string, err error) error {
	return keys.Fail(operation, "s3://"+s.bucket+"/"+s.prefix+key, err)
}

func (s *Store) get(ctx context.Context, key string) ([]byte, *s3.GetObjectOutput, error) {
	output, err := inRegion(s, func(client *s3.Client) (*s3.GetObjectOutput, error) {
		return client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + key)})
	})
	if noSuchKey(err) {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, nil, err
	}
	defer output.Body.Close()
	if aws.ToString(output.ETag) == `""` { // how SeaweedFS answers for a folder
		return nil, nil, store.ErrNotFound
	}
	data, err := io.ReadAll(output.Body)
	return data, output, err
}

// The metadata by which a retried write recognises its own first try, or that
// of the rival that beat it.
const (
	writeID        = "agenthost-write"
	writeCondition = "agenthost-condition"
)

var errUnknownOutcome = errors.New("a reply was lost and another writer came after, so the write may or may not have happened")

func (s *Store) put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	id := rand.Text()
	input := &s3.PutObjectInput{
		Bucket: &s.bucket, Key: aws.String(s.prefix + key),
		ContentType: optional(options.ContentType), IfMatch: optional(options.IfVersion),
		Metadata: map[string]string{writeID: id},
	}
	if options.IfAbsent {
		input.IfNoneMatch = aws.String("*")
	}
	condition := strings.Trim(options.IfVersion, `"`) + aws.ToString(input.IfNoneMatch)
	if condition != "" {
		input.Metadata[writeCondition] = condition
	}
	var retries doubtingRetryer
	output, err := inRegion(s, func(client *s3.Client) (*s3.PutObjectOutput, error) {
		input.Body = bytes.NewReader(data)
		return client.PutObject(ctx, input, func(o *s3.Options) { retries.Retryer, o.Retryer = o.Retryer, &retries })
	})
	switch {
	case err == nil:
		return aws.ToString(output.ETag), nil
	case !conditionFailed(err):
		return "", err
	case !retries.mayHaveLanded:
		return "", store.ErrConflict
	}
	// The conflict may be with ourselves, and a caller who took it for a real
	// one would apply its change twice.
	head, err := inRegion(s, func(client *s3.Client) (*s3.HeadObjectOutput, error) {
		return client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: input.Bucket, Key: input.Key})
	})
	switch {
	case err == nil && head.Metadata[writeID] == id:
		return aws.ToString(head.ETag), nil
	case err == nil && head.Metadata[writeCondition] == condition: // only one write can meet it
		return "", store.ErrConflict
	}
	return "", errUnknownOutcome
}

// doubtingRetryer notes whether a failed attempt may have taken effect.
type doubtingRetryer struct {
	aws.Retryer
	mayHaveLanded bool
}

func (r *doubtingRetryer) RetryDelay(attempt int, err error) (time.Duration, error) {
	status := statusOf(err)
	if refused := status/100 == 4 || errorCode(err) == "SlowDown"; !refused {
		r.mayHaveLanded = true
	}
	return r.Retryer.RetryDelay(attempt, err)
}

// delete removes an object; if version is set, only that version of it.
func (s *Store) delete(ctx context.Context, key, version string) error {
	_, err := inRegion(s, func(client *s3.Client) (*s3.DeleteObjectOutput, error) {
		return client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + key), IfMatch: optional(version)})
	})
	if noSuchKey(err) || statusOf(err) == http.StatusPreconditionFailed {
		return nil
	}
	return err
}

func (s *Store) list(ctx context.Context, query store.Query) (store.Page, error) {
	input := &s3.ListObjectsV2Input{
		Bucket: &s.bucket, Prefix: aws.String(s.prefix + query.Prefix), ContinuationToken: optional(query.Cursor),
		MaxKeys: aws.Int32(int32(min(keys.Limit(query), keys.PageSize))),
	}
	if query.Shallow {
		input.Delimiter = aws.String("/")
	}
	output, err := inRegion(s, func(client *s3.Client) (*s3.ListObjectsV2Output, error) { return client.ListObjectsV2(ctx, input) })
	if err != nil {
		return store.Page{}, err
	}
	var page store.Page
	for _, object := range output.Contents {
		if key := strings.TrimPrefix(aws.ToString(object.Key), s.prefix); keys.Check(key) == nil {
			page.Entries = append(page.Entries, store.Entry{Key: key, Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified)})
		}
	}
	for _, folder := range output.CommonPrefixes {
		if key := strings.TrimPrefix(aws.ToString(folder.Prefix), s.prefix); keys.Check(strings.TrimSuffix(key, "/")) == nil {
			page.Entries = append(page.Entries, store.Entry{Key: key})
		}
	}
	if aws.ToBool(output.IsTruncated) {
		page.Next = aws.ToString(output.NextContinuationToken)
	}
	return page, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func errorCode(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	return ""
}

func statusOf(err error) int {
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

// noSuchKey goes by the code, as a missing bucket is a 404 too.
func noSuchKey(err error) bool { return errorCode(err) == "NoSuchKey" }

// racedCode is S3's answer to one of two conditional writes that overlap.
const racedCode = "ConditionalRequestConflict"

func conditionFailed(err error) bool {
	return statusOf(err) == http.StatusPreconditionFailed || noSuchKey(err) || errorCode(err) == racedCode
}
