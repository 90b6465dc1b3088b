# RSpec's side of `failsig run` and `failsig quarantine`.
require "json"

RSpec.configure do |config|
  # RSpec filters by one value for each tag, so each test has a tag of its own, whose value is its description.
  config.define_derived_metadata do |metadata|
    config.exclusion_filter.rules.merge(config.inclusion_filter.rules).each do |tag, name|
      metadata[tag] = name if tag =~ /\Afailsig_/ && metadata[:execution_result] && metadata[:full_description] == name
    end
  end

  if (events = ENV.delete("FAILSIG_EVENTS"))
    listener = Object.new
    { example_passed: "passed", example_failed: "failed", example_pending: "skipped" }.each do |event, status|
      listener.define_singleton_method(event) do |notice|
        example, error = notice.example, notice.example.exception
        errors = error && status == "failed" ? [["#{error.class}: #{error.message}".scrub, ""]] : []
        outcome = { test: example.full_description, status: status, errors: errors, scope: example.id }
        File.write(events, JSON.generate(outcome) + "\n", mode: "a")
      end
    end
    # The reporter is not touched before the suite, since that would fix where its output goes.
    config.before(:suite) { config.reporter.register_listener(listener, *listener.singleton_methods) }
  end
end
