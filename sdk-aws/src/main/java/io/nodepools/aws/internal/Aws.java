package io.nodepools.aws.internal;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Redaction;
import io.nodepools.internal.Text;
import io.nodepools.internal.Threads;
import io.nodepools.spi.Call;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import software.amazon.awssdk.awscore.exception.AwsErrorDetails;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.core.exception.AbortedException;
import software.amazon.awssdk.core.exception.SdkException;

/**
 * The frame around every request to AWS. It asks the call before each write and records it, and
 * turns failures into {@link NodepoolException}s that carry AWS's own words. An action is named as
 * IAM names it.
 */
public final class Aws {
  private static final Pattern BAD_CREDENTIALS =
      Pattern.compile(
          "AuthFailure|ExpiredToken.*|InvalidClientTokenId|InvalidAccessKeyId|UnrecognizedClient.*|.*Signature.*");
  private static final Pattern NOT_PERMITTED =
      Pattern.compile("AccessDenied.*|UnauthorizedOperation");
  private static final Pattern ABSENT = Pattern.compile(".*NotFound.*|NoSuch.*");
  private static final Pattern TAKEN =
      Pattern.compile(".*AlreadyExists.*|.*\\.Duplicate|ResourceInUse.*");
  private static final Pattern TRANSIENT =
      Pattern.compile("ResourceContention|ScalingActivityInProgress|ConcurrentModification.*");

  /** AWS quotes the whole of a value that breaks a constraint, and these hold users' commands. */
  private static final Pattern QUOTED_USER_DATA =
      Pattern.compile("(?s)(?<=Value ').*?(?=' at '(templateBody|[\\w.]*userData)')");

  /** The SDK lists why each source of credentials failed. This is a sign-in's part. */
  private static final Pattern PROFILE_FAILURE =
      Pattern.compile(
          ", ProfileCredentialsProvider\\([^:]*\\): ([^\\n]*?(?:SSO|[Ll]ogin)[^\\n]*?), Container");

  private Aws() {}

  public static <T> T read(Call call, String action, Supplier<T> request) {
    return send(call, action, request, false);
  }

  /** Reads something that may not exist. */
  public static <T> Optional<T> find(Call call, String action, Supplier<T> request) {
    return unless(Code.NOT_FOUND, () -> read(call, action, request));
  }

  public static <T> T write(Call call, String action, Supplier<T> request) {
    call.confirmMayWrite();
    return send(call, action, request, true);
  }

  /** Creates something, and returns nothing if one of its name exists. */
  public static <T> Optional<T> create(Call call, String action, Supplier<T> request) {
    return writeUnless(Code.CONFLICT, call, action, request);
  }

  /** Deletes something, unless it is already gone. */
  public static <T> void delete(Call call, String action, Supplier<T> request) {
    Optional<T> unused = writeUnless(Code.NOT_FOUND, call, action, request);
  }

  /** AWS's own code for a failure, such as {@code DependencyViolation}; empty if it gave none. */
  public static String errorCode(NodepoolException failure) {
    return failure.getCause() instanceof AwsServiceException refusal
        ? detail(refusal, AwsErrorDetails::errorCode)
        : "";
  }

  /** The call is asked outside {@link #unless}, so that its refusal never passes for AWS's. */
  private static <T> Optional<T> writeUnless(
      Code expected, Call call, String action, Supplier<T> request) {
    call.confirmMayWrite();
    return unless(expected, () -> send(call, action, request, true));
  }

  private static <T> Optional<T> unless(Code expected, Supplier<T> request) {
    try {
      return Optional.of(request.get());
    } catch (NodepoolException e) {
      if (e.code() != expected) {
        throw e;
      }
      return Optional.empty();
    }
  }

  private static <T> T send(Call call, String action, Supplier<T> request, boolean writes) {
    try {
      T reply = request.get();
      if (writes) {
        call.wrote();
      }
      return reply;
    } catch (SdkException e) {
      NodepoolException failure =
          e instanceof AwsServiceException refusal
              ? refused(action, withoutSecrets(refusal))
              : unanswered(action, e);
      boolean throttled =
          e instanceof AwsServiceException refusal && refusal.isThrottlingException();
      if (writes
          && !throttled
          && (failure.code() == Code.UNAVAILABLE || failure.code() == Code.INTERRUPTED)) {
        call.mayHaveWritten();
      }
      throw failure;
    }
  }

  private static NodepoolException refused(String action, AwsServiceException refusal) {
    String code = detail(refusal, AwsErrorDetails::errorCode);
    String said = detail(refusal, AwsErrorDetails::errorMessage);
    Code kind = classify(refusal, code, said);
    return new NodepoolException(
        kind,
        (kind == Code.FORBIDDEN ? "Not permitted to call " + action : action + " failed")
            + ": "
            + (code.isEmpty() ? "HTTP " + refusal.statusCode() : code)
            + (said.isEmpty() ? "" : ": " + said),
        refusal);
  }

  /** Makes a copy where it has to, since the cause is printed with the failure. */
  private static AwsServiceException withoutSecrets(AwsServiceException refusal) {
    String said = detail(refusal, AwsErrorDetails::errorMessage);
    String clean =
        new Redaction().applyTo(QUOTED_USER_DATA.matcher(said).replaceAll(Redaction.HIDDEN));
    return clean.equals(said)
        ? refusal
        : refusal.toBuilder()
            .message(clean)
            .awsErrorDetails(
                refusal.awsErrorDetails().toBuilder().errorMessage(clean).rawResponse(null).build())
            .build();
  }

  /** Absence is read from the code, never from a bare 404, which any proxy may send. */
  private static Code classify(AwsServiceException refusal, String code, String said) {
    if (refusal.isThrottlingException()
        || refusal.statusCode() >= 500
        || TRANSIENT.matcher(code).matches()) {
      return Code.UNAVAILABLE;
    }
    if (BAD_CREDENTIALS.matcher(code).matches()) {
      return Code.UNAUTHENTICATED;
    }
    if (refusal.statusCode() == 403 || NOT_PERMITTED.matcher(code).matches()) {
      return Code.FORBIDDEN;
    }
    if (ABSENT.matcher(code).matches()
        || (code.equals("ValidationError") && said.matches("(?s)Stack .* does not exist.*"))) {
      return Code.NOT_FOUND;
    }
    if (refusal.statusCode() == 412 || TAKEN.matcher(code).matches()) {
      return Code.CONFLICT;
    }
    return code.startsWith("Invalid") || code.startsWith("Validation")
        ? Code.INVALID_ARGUMENT
        : Code.BACKEND_FAILURE;
  }

  private static NodepoolException unanswered(String action, SdkException failure) {
    if (failure instanceof AbortedException || Thread.currentThread().isInterrupted()) {
      return Threads.interrupted();
    }
    String why = Text.messageOf(failure);
    if (why.startsWith("Unable to load credentials")) {
      Matcher profile = PROFILE_FAILURE.matcher(why);
      return new NodepoolException(
          Code.CONFIGURATION,
          "No AWS credentials were found for "
              + action
              + (profile.find() ? "; the profile may need a new login: " + profile.group(1) : "")
              + SdkFeature.loginHint(),
          failure);
    }
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof ConnectException || cause instanceof UnknownHostException) {
        return new NodepoolException(
            Code.UNREACHABLE, "Cannot reach AWS for " + action + ": " + why, failure);
      }
    }
    return new NodepoolException(
        Code.UNAVAILABLE, "No reply from AWS to " + action + ": " + why, failure);
  }

  private static String detail(
      AwsServiceException refusal, Function<AwsErrorDetails, String> part) {
    return Optional.ofNullable(refusal.awsErrorDetails()).map(part).orElse("");
  }
}
