//go:build integration && unix

package testservers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// S3 starts a SeaweedFS server. It returns s3://BUCKET/PREFIX with nothing
// under it, and the AWS variables that lead a client there and nowhere else.
func S3(t testing.TB) (url string, env map[string]string) {
	t.Helper()
	const bucket, region, accessKey, secretKey = "agenthost", "us-east-1", "test-key", "test-secret"
	weed, dir := find(t, "s3", "weed"), dataDir(t)
	identities := `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "` + accessKey + `", "secretKey": "` + secretKey + `"}]}]}`
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))

	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256",
		"-volume.max=32", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
	}
	ports := freePorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
		// Beside each gRPC port it opens a socket, at a path that no flag sets.
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + service + "-grpc-" + ports[2*i+1] + ".sock") })
	}
	endpoint := "http://127.0.0.1:" + ports[0]
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: region, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	server := exec.Command(weed, args...)
	// One volume at a time is enough.
	server.Env = []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	serve(t, server, dir, syscall.SIGKILL, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		// The bucket may be there from the last try.
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(bucket)})
		// Only a write shows that the volumes are up too. SeaweedFS 4.18 holds the
		// second until 15 seconds after its start, which would outlast a test's lease.
		for range 2 {
			input := &s3.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String("ready"), Body: strings.NewReader("yes")}
			if _, err := client.PutObject(ctx, input); err != nil {
				return err
			}
		}
		return nil
	})
	return "s3://" + bucket + "/test", map[string]string{
		"AWS_ENDPOINT_URL_S3":         endpoint,
		"AWS_ENDPOINT_URL":            endpoint,
		"AWS_REGION":                  region,
		"AWS_DEFAULT_REGION":          region,
		"AWS_ACCESS_KEY_ID":           accessKey,
		"AWS_SECRET_ACCESS_KEY":       secretKey,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}
