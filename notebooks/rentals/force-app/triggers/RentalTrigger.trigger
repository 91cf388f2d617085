trigger RentalTrigger on Rental__c (before insert, before update) {
    RentalHandler.price(Trigger.new);
}
