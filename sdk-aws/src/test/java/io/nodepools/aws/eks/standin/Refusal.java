package io.nodepools.aws.eks.standin;

import io.nodepools.aws.testing.AwsFront;
import java.util.function.Supplier;

/** What a stand-in throws to answer with one of AWS's errors. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int status;
  private final String code;

  Refusal(int status, String code, String message) {
    super(message);
    this.status = status;
    this.code = code;
  }

  static void unless(boolean holds, String code, String message) {
    if (!holds) {
      throw new Refusal(
          code.contains("NotFound") ? 404 : code.contains("InUse") ? 409 : 400, code, message);
    }
  }

  static AwsFront.Reply answering(AwsFront.Request request, Supplier<AwsFront.Reply> reply) {
    try {
      return reply.get();
    } catch (Refusal refusal) {
      return AwsFront.Reply.refusal(request, refusal.status, refusal.code, refusal.getMessage());
    }
  }
}
