package team

// A repo is a repository, with the commands of its language. Those with %s take a file or a library.
type repo struct {
	name, ticketPrefix                    string
	test, lint, format, upgrade, outdated string
	// passed and failed are what its tests print. failed takes a symbol.
	passed, failed       string
	libraries, lockFiles []string
	areas                []area
}

// An area is a part of a repository, with work that waits there.
type area struct{ file, testFile, symbol, bug, feature string }

func paymentsAPI() *repo {
	return &repo{
		name:         "payments-api",
		ticketPrefix: "PAY",
		test:         "go test ./...",
		lint:         "go vet ./...",
		format:       "gofmt -w %s",
		upgrade:      "go get -u %s && go mod tidy",
		outdated:     "go list -m -u all",
		passed:       "ok  example.com/payments-api/internal/...  4.182s",
		failed:       "--- FAIL: Test%s (0.02s)\nFAIL",
		libraries:    []string{"github.com/jackc/pgx/v5", "golang.org/x/net", "google.golang.org/grpc"},
		lockFiles:    []string{"go.mod", "go.sum"},
		areas: []area{
			{
				"internal/refund/refund.go", "internal/refund/refund_test.go", "IssueRefund",
				"a partial refund can exceed the captured amount", "a reason code on each refund",
			},
			{
				"internal/webhook/retry.go", "internal/webhook/retry_test.go", "NextAttempt",
				"webhooks are retried forever after a 410", "jitter in the backoff of webhooks",
			},
			{
				"internal/invoice/tax.go", "internal/invoice/tax_test.go", "RoundTax",
				"VAT is off by a cent on invoices with several lines", "reverse charge for business customers in the EU",
			},
			{
				"internal/charge/idempotency.go", "internal/charge/idempotency_test.go", "ClaimKey",
				"two requests with one idempotency key both charge the card", "an expiry of 24 hours for idempotency keys",
			},
			{
				"internal/payout/schedule.go", "internal/payout/schedule_test.go", "NextPayout",
				"payouts are scheduled on bank holidays", "weekly payouts",
			},
		},
	}
}

func storefront() *repo {
	return &repo{
		name:         "storefront",
		ticketPrefix: "SHOP",
		test:         "npm test",
		lint:         "npm run lint",
		format:       "npx prettier --write %s",
		upgrade:      "npm install %s@latest",
		outdated:     "npm outdated",
		passed:       "Test Files  48 passed (48)",
		failed:       "FAIL  %s\nTest Files  1 failed | 47 passed (48)",
		libraries:    []string{"vite", "react-router", "zod"},
		lockFiles:    []string{"package.json", "package-lock.json"},
		areas: []area{
			{
				"src/cart/useCart.ts", "src/cart/useCart.test.ts", "useCart",
				"the cart empties when a guest signs in", "a way to save an item for later",
			},
			{
				"src/checkout/AddressForm.tsx", "src/checkout/AddressForm.test.tsx", "AddressForm",
				"the address form rejects Irish postcodes", "a separate billing address",
			},
			{
				"src/search/Filters.tsx", "src/search/Filters.test.tsx", "Filters",
				"the back button loses the search filters", "a filter by price",
			},
			{
				"src/product/Gallery.tsx", "src/product/Gallery.test.tsx", "Gallery",
				"the gallery traps the keyboard's focus", "lazy loading of product images",
			},
			{
				"src/orders/OrderList.tsx", "src/orders/OrderList.test.tsx", "OrderList",
				"order dates are a day early west of UTC", "paging in the order history",
			},
		},
	}
}

func dataPipeline() *repo {
	return &repo{
		name:         "data-pipeline",
		ticketPrefix: "DATA",
		test:         "pytest -q",
		lint:         "ruff check .",
		format:       "ruff format %s",
		upgrade:      "uv lock --upgrade-package %s",
		outdated:     "uv tree --outdated",
		passed:       "212 passed in 18.40s",
		failed:       "FAILED test_%s\n1 failed, 211 passed in 18.92s",
		libraries:    []string{"pyarrow", "pydantic", "sqlalchemy"},
		lockFiles:    []string{"uv.lock"},
		areas: []area{
			{
				"pipeline/load/orders.py", "tests/test_orders.py", "load_orders",
				"the nightly load duplicates orders that arrive late", "an incremental load of orders",
			},
			{
				"pipeline/clean/currency.py", "tests/test_currency.py", "to_euros",
				"weekend sales are converted at a rate of zero", "Swiss francs",
			},
			{
				"pipeline/report/churn.py", "tests/test_churn.py", "churn_rate",
				"paused subscriptions count as churn", "churn by cohort",
			},
			{
				"pipeline/export/warehouse.py", "tests/test_warehouse.py", "write_partition",
				"the export runs out of memory at the end of a month", "a row count check after each export",
			},
		},
	}
}

func infrastructure() *repo {
	return &repo{
		name:         "infra",
		ticketPrefix: "OPS",
		test:         "terraform validate",
		lint:         "tflint",
		format:       "terraform fmt %s",
		upgrade:      "terraform init -upgrade # for %s",
		outdated:     "terraform providers",
		passed:       "Success! The configuration is valid.",
		failed:       "Error: Reference to undeclared resource, in %s",
		libraries:    []string{"hashicorp/aws", "hashicorp/kubernetes"},
		lockFiles:    []string{".terraform.lock.hcl"},
		areas: []area{
			{
				"modules/database/main.tf", "modules/database/main.tftest.hcl", "aws_db_instance",
				"staging's database keeps no backups", "a read replica for reports",
			},
			{
				"modules/cdn/main.tf", "modules/cdn/main.tftest.hcl", "aws_cloudfront_distribution",
				"the CDN caches error pages for a day", "security headers at the CDN",
			},
			{
				"modules/queue/alarms.tf", "modules/queue/alarms.tftest.hcl", "aws_cloudwatch_metric_alarm",
				"the queue's alarm fires at every deployment", "an alarm on the dead-letter queue",
			},
			{
				"modules/cluster/nodes.tf", "modules/cluster/nodes.tftest.hcl", "aws_eks_node_group",
				"the cluster never scales down at night", "spot instances for batch jobs",
			},
		},
	}
}

func identityService() *repo {
	return &repo{
		name:         "identity",
		ticketPrefix: "ID",
		test:         "cargo test",
		lint:         "cargo clippy",
		format:       "cargo fmt -- %s",
		upgrade:      "cargo update -p %s",
		outdated:     "cargo update --dry-run",
		passed:       "test result: ok. 96 passed; 0 failed",
		failed:       "test %s ... FAILED\ntest result: FAILED. 95 passed; 1 failed",
		libraries:    []string{"tokio", "rustls", "axum"},
		lockFiles:    []string{"Cargo.lock"},
		areas: []area{
			{
				"src/session/refresh.rs", "tests/refresh.rs", "rotate_session",
				"two tabs that refresh at once sign each other out", "a list of a user's active sessions",
			},
			{
				"src/limit/bucket.rs", "tests/bucket.rs", "take_permit",
				"the rate limit counts all users behind a proxy as one", "a Retry-After header",
			},
			{
				"src/invite/accept.rs", "tests/accept.rs", "accept_invite",
				"an invitation fails if the address has capitals", "invitations that expire",
			},
			{
				"src/mfa/totp.rs", "tests/totp.rs", "check_code",
				"a one-time code is refused in its last second", "recovery codes",
			},
		},
	}
}
