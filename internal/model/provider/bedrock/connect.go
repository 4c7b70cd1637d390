package bedrock

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/smithy-go/auth/bearer"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

// Off EC2, the SDK's last resort is an address that never answers.
const instanceRoleTimeout = 2 * time.Second

// connect does not remember a failure, so that logging in mends a running server.
func (m *Model) connect(ctx context.Context) (*bedrockruntime.Client, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.client != nil {
		return m.client, nil
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, m.loadOptions)
	if err != nil {
		return nil, wire.Errorf(model.Fatal, "cannot load the AWS settings (%w): check profile under [model], AWS_PROFILE and ~/.aws/config", err)
	}
	if settings.Region == "" {
		return nil, wire.Errorf(model.Fatal, `no AWS region: add region = "us-east-1" under [model], or set AWS_REGION`)
	}
	token := m.Getenv.First(cmp.Or(m.APIKeyEnv, "AWS_BEARER_TOKEN_BEDROCK"))
	if token == "" && m.APIKeyEnv != "" {
		return nil, wire.MissingKey(m.APIKeyEnv)
	}
	if token == "" {
		if err := checkCredentials(ctx, settings.Credentials); err != nil {
			return nil, err
		}
	}
	m.client = bedrockruntime.NewFromConfig(settings, func(o *bedrockruntime.Options) {
		// Retries happen in one place, which is not here.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		if endpoint := m.endpoint(); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		for name, value := range m.Headers {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(name, value))
		}
		if token != "" {
			o.BearerAuthTokenProvider = bearer.StaticTokenProvider{Token: bearer.Token{Value: token}}
			o.AuthSchemePreference = []string{"httpBearerAuth"}
		}
	})
	return m.client, nil
}

// loadOptions hands the SDK what it would not see in .env.
func (m *Model) loadOptions(o *awsconfig.LoadOptions) error {
	env := m.Getenv.First
	o.Logger = logging.Nop{}
	o.Region = cmp.Or(m.Region, env("AWS_REGION", "AWS_DEFAULT_REGION"))
	o.SharedConfigProfile = m.Profile
	if profile := env("AWS_PROFILE"); m.Profile == "" && profile != os.Getenv("AWS_PROFILE") {
		o.SharedConfigProfile = profile
	}
	if id, secret := env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY"); id != "" && secret != "" && m.Profile == "" {
		o.Credentials = credentials.NewStaticCredentialsProvider(id, secret, env("AWS_SESSION_TOKEN"))
	}
	if file := env("AWS_CONFIG_FILE"); file != "" {
		o.SharedConfigFiles = []string{file}
	}
	if file := env("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
		o.SharedCredentialsFiles = []string{file}
	}
	if strings.EqualFold(env("AWS_EC2_METADATA_DISABLED"), "true") {
		o.EC2IMDSClientEnableState = imds.ClientDisabled
	}
	if file := env("AWS_CA_BUNDLE"); file != "" {
		bundle, err := os.ReadFile(file)
		o.CustomCABundle = strings.NewReader(string(bundle))
		return err
	}
	return nil
}

func (m *Model) endpoint() string {
	if strings.EqualFold(m.Getenv.First("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true") {
		return m.BaseURL
	}
	return cmp.Or(m.BaseURL, m.Getenv.First("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"))
}

func checkCredentials(ctx context.Context, provider aws.CredentialsProvider) error {
	lastResort := aws.IsCredentialsProvider(provider, (*ec2rolecreds.Provider)(nil))
	if lastResort {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, instanceRoleTimeout)
		defer cancel()
	}
	_, err := provider.Retrieve(ctx)
	switch {
	case err == nil:
		return nil
	case lastResort:
		return wire.Errorf(model.Fatal, "no AWS credentials: run `aws configure`, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in the environment or in .env")
	}
	return wire.Errorf(model.Fatal, "cannot get AWS credentials (%s): log in again, as with `aws sso login`", wire.Brief(err.Error()))
}
