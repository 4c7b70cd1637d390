package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

// newClient follows AWS's usual settings. The SDK reads only the process's
// environment, so those that a .env file may hold are handed to it.
func newClient(region, profile string, getenv func(string) (string, bool)) (*s3.Client, error) {
	setting := func(names ...string) string {
		for _, name := range names {
			if value, _ := getenv(name); value != "" {
				return value
			}
		}
		return ""
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(cmp.Or(region, setting("AWS_REGION", "AWS_DEFAULT_REGION"))),
		config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(cmp.Or(profile, setting("AWS_PROFILE"))),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
			transport.MaxIdleConnsPerHost = transport.MaxIdleConns
			transport.ResponseHeaderTimeout = 30 * time.Second
		})),
	}
	if id := setting("AWS_ACCESS_KEY_ID"); id != "" && profile == "" {
		options = append(options, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(id, setting("AWS_SECRET_ACCESS_KEY"), setting("AWS_SESSION_TOKEN"))))
	}
	if file := setting("AWS_CONFIG_FILE"); file != "" {
		options = append(options, config.WithSharedConfigFiles([]string{file}))
	}
	if file := setting("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
		options = append(options, config.WithSharedCredentialsFiles([]string{file}))
	}
	if setting("AWS_EC2_METADATA_DISABLED") == "true" {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	// The result is kept, so no one caller's context may fail it.
	settings, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, racedCode)
		if endpoint := setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.BaseEndpoint != nil {
			// Other servers seldom have a host name for each bucket, or AWS's newer checksums.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	}), nil
}

// inRegion makes a request, and again in the bucket's region if S3 says that is
// another. The SDK follows no such redirect.
func inRegion[T any](s *Store, request func(*s3.Client) (T, error)) (output T, err error) {
	client, err := s.client()
	if err != nil {
		return output, err
	}
	client = cmp.Or(s.moved.Load(), client)
	output, err = request(client)
	refusal, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || refusal.Response == nil || refusal.Response.Response == nil {
		return output, err
	}
	region := refusal.Response.Header.Get("X-Amz-Bucket-Region")
	if status := refusal.HTTPStatusCode(); region == "" || region == client.Options().Region || status/100 != 3 && status != http.StatusBadRequest {
		return output, err
	}
	client = s3.New(client.Options(), func(o *s3.Options) { o.Region = region })
	s.moved.Store(client)
	return request(client)
}
